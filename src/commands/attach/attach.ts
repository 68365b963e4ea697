import { UserError } from "../../text/errors.ts";
import { oneLine, shellWords } from "../../text/plain.ts";
import { runningCountOf } from "../../view/wording.ts";
import { pick } from "../client/names.ts";
import { survey } from "../client/survey.ts";
import { printJson, say } from "../print/output.ts";
import { type Context, EXIT } from "../program/context.ts";
import { attachTo } from "./terminal.ts";
import type { EndReason } from "./viewer.ts";

const ENDINGS: Record<EndReason, { words: string; code: number }> = {
  detached: { words: "goes on running", code: EXIT.ok },
  signalled: { words: "goes on running", code: EXIT.cancelled },
  stopped: { words: "has stopped", code: EXIT.ok },
  failed: { words: "has failed", code: EXIT.failure },
};

export async function attach(context: Context, name: string, options: { ro?: boolean }): Promise<number> {
  const { harnesses, project } = await survey(context.locations);
  const view = pick(name, harnesses, project?.name);
  if (view.mode === "oneshot") {
    if (!view.active_run) {
      const logs = shellWords(["harness", "logs", view.name]);
      throw new UserError(`"${view.name}" is not running. \`${logs}\` shows its last run`);
    }
    return (await import("../logs/logs.ts")).logs(context, view.name, {
      run: runningCountOf(view) > 1 ? undefined : view.active_run.id,
      follow: true,
    });
  }
  let exitCode: number = EXIT.ok;
  await attachTo(context.locations, view.name, {
    readOnly: options.ro,
    onEnd(why) {
      exitCode = ENDINGS[why].code;
      if (context.json) printJson({ name: view.name, ended: why });
      else say(`Detached; ${oneLine(view.name)} ${ENDINGS[why].words}.`);
    },
  });
  return exitCode;
}
