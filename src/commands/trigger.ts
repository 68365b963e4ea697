import { resolve } from "node:path";
import { Option } from "@commander-js/extra-typings";
import type { Locations } from "../config/locations.ts";
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { localTime, rfc3339 } from "../text/time.ts";
import type { RunView } from "../view/run-view.ts";
import { queueExplainer, UNHINDERED } from "../view/why-queued.ts";
import { resultLine } from "../view/wording.ts";
import { harnessRoute, tellServe } from "./client/control.ts";
import { followRetries, followRun } from "./client/follow.ts";
import { pick } from "./client/names.ts";
import { enclosingRun, type OrderFlags } from "./client/order.ts";
import { survey } from "./client/survey.ts";
import { RunLog } from "./logs/run-log.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { finishWith, sayResult, showActivity } from "./print/run-result.ts";
import { assignment, when } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

type TriggerFlags = OrderFlags & { at?: number; wait?: boolean };

export function declare({ verb, act }: Kit): void {
  verb("trigger", "have serve run a one-shot now", "nightly --wait", 'fix --set issue=123 --at "tomorrow 03:00"')
    .argument("<name>", "a harness")
    .option("--set <name=value>", "give a parameter its value; may be repeated", assignment)
    .option("--event <file>", "replay the event in this file")
    .addOption(
      new Option("--at <when>", 'later instead: 11pm, "friday 18:00", "in 2h" or a date')
        .argParser(when)
        .conflicts("wait"),
    )
    .option("--wait", "show its activity and exit as `run` would")
    .action(act(trigger));
}

async function trigger({ locations, json }: Context, name: string, options: TriggerFlags): Promise<number> {
  const { status, harnesses, project } = await survey(locations);
  const harness = pick(name, harnesses, project?.name);
  if (!status) throw new UserError("serve is not running. Start it with `harness serve`, or use `harness run`");
  const started = await triggerServed(locations, harness.name, options);
  if (!options.wait) {
    if (json) printJson(started);
    else print(`${resultLine(started, paint)}${options.at === undefined ? "" : ` · at ${localTime(options.at)}`}`);
    return EXIT.ok;
  }
  const store = Store.open(status.state_dir);
  const sayWhyQueued = await waitTeller(locations, store);
  const follow = (run: Run): Promise<Run> => {
    const log = new RunLog(store, run);
    return followRun(store, run, () => {
      sayWhyQueued(store.tasks.get(run.task));
      for (const activity of log.readActivity()) showActivity(activity, json);
    });
  };
  const last = await followRetries(store, store.runs.current(started) as Run, follow, sayResult);
  return finishWith(last, store.tasks.get(last.task), json);
}

/** Returns a function that says what a queued task waits for, whenever that has changed. */
async function waitTeller(locations: Locations, store: Store): Promise<(task: Task | undefined) => void> {
  const catalog = (await import("./client/workspace.ts")).readCatalog(locations);
  let said = "";
  return (task) => {
    if (task?.state.is !== "queued") return;
    const why = queueExplainer({ store, settings: catalog.settings, now: Date.now() })(
      catalog.harnessFor(task.run),
      task,
    );
    if (why !== said && why !== UNHINDERED) say(`run ${task.run.id} waits: ${oneLine(why)}`);
    said = why;
  };
}

export function triggerServed(
  locations: Locations,
  name: string,
  { set, event, at, wait }: TriggerFlags,
): Promise<RunView> {
  // Only with --wait must the new run share the enclosing run's place under `max_concurrent`.
  const parent = wait ? enclosingRun() : undefined;
  const body = {
    params: set,
    event_file: event === undefined ? undefined : resolve(event),
    at: rfc3339(at ?? null),
    parent_run: parent?.id,
    parent_harness: parent?.harness,
  };
  return tellServe(locations.socket, `${harnessRoute(name)}/trigger`, body);
}
