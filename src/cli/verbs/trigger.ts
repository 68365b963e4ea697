import { harnessRoute, tellServe } from "../../client/control.ts";
import { decisiveRun, followRun } from "../../client/follow.ts";
import { pick } from "../../client/names.ts";
import { survey } from "../../client/survey.ts";
import { ActivityReader } from "../../run/activity.ts";
import type { Run } from "../../store/run.ts";
import { Store } from "../../store/store.ts";
import { UserError } from "../../text/errors.ts";
import type { RunView } from "../../view/run-view.ts";
import { resultOf } from "../../view/wording.ts";
import { type Context, EXIT } from "../context.ts";
import { paint, print, printJson } from "../output.ts";
import { finishWith, sayResult, showActivity } from "../run-result.ts";

export async function trigger(
  { locations, json }: Context,
  name: string,
  options: { wait?: boolean },
): Promise<number> {
  const { status, harnesses, project } = await survey(locations);
  const harness = pick(name, harnesses, project?.name);
  if (!status) throw new UserError("serve is not running. Start it with `harness serve`, or use `harness run`");
  const view = await tellServe<RunView>(locations.socket, `${harnessRoute(harness.name)}/trigger`);
  if (!options.wait) {
    if (json) printJson(view);
    else print(resultOf(view, paint));
    return EXIT.ok;
  }

  const store = Store.open(status.state_dir);
  const follow = async (run: Run): Promise<Run> => {
    const reader = new ActivityReader(store.runFolder(run.id).activity);
    const ended = await followRun(store, run, () => {
      for (const activity of reader.read()) showActivity(activity, json);
    });
    const retry = store.runs.retryOf(ended);
    if (!retry) return ended;
    sayResult(ended);
    return follow(retry);
  };
  const last = await follow(store.runs.current(view) as Run);
  return finishWith(decisiveRun(store, last), json);
}
