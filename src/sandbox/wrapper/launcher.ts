/** Runs a step on this machine, confined. The keeper and the wrapper stay outside, and outlive Harness together. */
import { rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { requireExecutable } from "../../platform/executable.ts";
import { canonical } from "../../platform/paths.ts";
import type { Launcher } from "../../run/launch/launcher.ts";
import { local } from "../../run/launch/local.ts";
import type { StepFiles } from "../../store/run-folder.ts";
import { type Policy, wrapperFor } from "./job.ts";

export const reportFileOf = ({ exit }: StepFiles): string => exit.replace(/exit$/, "sandbox.json");

/** A symlink to a folder may be hidden inside. The program's own name stays, since some programs go by it. */
export const spellForInside = (program: string): string => join(canonical(dirname(program)), basename(program));

export function sandboxed(policy: Policy, home: string): Launcher {
  return {
    ...local,
    async start(spec, record) {
      const [name = "", ...args] = spec.argv;
      const program = requireExecutable(name, spec.env, spec.cwd);
      const job = { policy, home, cwd: spec.cwd, report: reportFileOf(spec.files) };
      rmSync(job.report, { force: true });
      const wrapper = wrapperFor(job, [spellForInside(program), ...args], spec.env);
      return local.start({ ...spec, ...wrapper, cwd: dirname(job.report) }, (handle) => record(handle, program));
    },
  };
}
