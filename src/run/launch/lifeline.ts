/** A FIFO that a step's keeper holds open. It shows from any pid namespace that the keeper has died, where pids do not. */
import { closeSync, constants, openSync } from "node:fs";
import { statOf } from "../../platform/files.ts";
import { seesEveryProcess } from "../../platform/process-table.ts";
import type { StepFiles } from "../../store/run-folder.ts";
import { codeOf } from "../../text/errors.ts";

/** Returns the end for the keeper to hold. There is none outside a container, or where no FIFO can be made. */
export function openLifeline({ lifeline }: StepFiles, PATH: string): number | undefined {
  if (process.platform !== "linux" || seesEveryProcess()) return undefined;
  process.getBuiltinModule("node:child_process").spawnSync("mkfifo", ["-m", "600", lifeline], { env: { PATH } });
  return statOf(lifeline) && openSync(lifeline, constants.O_RDONLY | constants.O_NONBLOCK);
}

/** True only with proof. */
export function isLifelineCut({ lifeline }: StepFiles): boolean {
  try {
    closeSync(openSync(lifeline, constants.O_WRONLY | constants.O_NONBLOCK));
    return false;
  } catch (error) {
    return codeOf(error) === "ENXIO";
  }
}
