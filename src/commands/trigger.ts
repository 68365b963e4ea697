import { InvalidArgumentError, Option } from "@commander-js/extra-typings";
import type { Run } from "../model/run.ts";
import type { Activity } from "../run/activity.ts";
import { Store } from "../store/store.ts";
import { MINUTE, parseDuration } from "../text/duration.ts";
import { UserError } from "../text/errors.ts";
import { localDayBefore, localTime } from "../text/time.ts";
import type { RunView } from "../view/run-view.ts";
import { resultOf } from "../view/wording.ts";
import { decisiveRun, followRun } from "./client/follow.ts";
import { pick } from "./client/names.ts";
import * as operate from "./client/operate.ts";
import type { OrderFlags } from "./client/order.ts";
import { survey } from "./client/survey.ts";
import { RunLog } from "./logs/run-log.ts";
import { paint, print, printJson } from "./print/output.ts";
import { finishWith, sayResult, showActivity } from "./print/run-result.ts";
import { assignment, time } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("trigger", "have serve run a one-shot now", "nightly --wait", 'fix --set issue=123 --at "tomorrow 03:00"')
    .argument("<name>", "a harness")
    .option("--set <name=value>", "give a parameter its value; may be repeated", assignment)
    .option("--event <file>", "replay the event in this file")
    .addOption(
      new Option("--at <when>", 'later instead: 03:00, "tomorrow 03:00", "in 2h" or a time')
        .argParser(when)
        .conflicts("wait"),
    )
    .option("--wait", "show its activity and exit as `run` would")
    .action(act(trigger));
}

async function trigger(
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

interface RunListener {
  onActivity(activity: Activity): void;
  /** Is given each attempt that ended and will be tried again, and a retry that was skipped. */
  passedOver(ended: Run): void;
}

/** Follows a run that serve carries out, and its retries. Returns the record that says how it came out. */
async function waitForRun(stateFolder: string, started: RunView, listener: RunListener): Promise<Run> {
  const store = Store.open(stateFolder);
  for (let run = store.runs.current(started) as Run; ; ) {
    const log = new RunLog(store, run);
    const ended = await followRun(store, run, () => {
      for (const activity of log.readActivity()) listener.onActivity(activity);
    });
    const retry = store.runs.retryOf(ended);
    if (!retry) return decisiveRun(store, ended, listener.passedOver);
    listener.passedOver(ended);
    run = retry;
  }
}

/** A time to come. A bare time of day is its next occurrence. */
function when(text: string): number {
  const now = Date.now();
  const words = text.trim().toLowerCase();
  const [, tomorrow, hour, minutes] = /^(tomorrow +)?([01]?\d|2[0-3])(:[0-5]\d(?::[0-5]\d)?)$/.exec(words) ?? [];
  const onDay = (daysAhead: number): number =>
    time(`${localDayBefore(now, -daysAhead)}T${hour?.padStart(2, "0")}${minutes}`);
  if (hour !== undefined) return tomorrow || onDay(0) <= now ? onDay(1) : onDay(0);

  const wait = words.startsWith("in ") ? parseDuration(words.slice(3)) : undefined;
  if (wait !== undefined) return now + wait;
  if (!/^\d{4}-/.test(words))
    throw new InvalidArgumentError('Give a time such as 03:00, "tomorrow 03:00", "in 2h" or 2026-03-08T09:00.');
  if (time(text) < now - MINUTE) throw new InvalidArgumentError("That time has passed.");
  return time(text);
}
