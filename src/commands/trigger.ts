import { UserError } from "../text/errors.ts";
import { localTime } from "../text/time.ts";
import { resultOf } from "../view/wording.ts";
import { pick } from "./client/names.ts";
import * as operate from "./client/operate.ts";
import type { OrderFlags } from "./client/order.ts";
import { survey } from "./client/survey.ts";
import { waitForRun } from "./client/wait-for-run.ts";
import { paint, print, printJson } from "./print/output.ts";
import { finishWith, sayResult, showActivity } from "./print/run-result.ts";
import { type Context, EXIT } from "./program/context.ts";

export async function trigger(
  { locations, json }: Context,
  name: string,
  options: OrderFlags & { at?: number; wait?: boolean },
): Promise<number> {
  const { status, harnesses, project } = await survey(locations);
  const harness = pick(name, harnesses, project?.name);
  if (!status) throw new UserError("serve is not running. Start it with `harness serve`, or use `harness run`");
  const started = await operate.trigger({ locations }, harness, options);
  if (!options.wait) {
    if (json) printJson(started);
    else print(`${resultOf(started, paint)}${options.at === undefined ? "" : ` · at ${localTime(options.at)}`}`);
    return EXIT.ok;
  }
  const last = await waitForRun(status.state_dir, started, {
    onActivity: (activity) => showActivity(activity, json),
    passedOver: sayResult,
  });
  return finishWith(last, json);
}
