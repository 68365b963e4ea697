/** Why a queued task has not started, in words. The rules are the queue's own. */

import type { OneShot } from "../config/model.ts";
import { notBeforeOf, type Task } from "../model/task.ts";
import { blockOn } from "../queue/blocked.ts";
import { Room } from "../queue/pools.ts";
import type { Snapshot } from "../queue/transaction.ts";
import { cached } from "../text/cache.ts";
import { localTime } from "../text/time.ts";

export const UNHINDERED = "serve has yet to start it";

/** Returns the function that explains a task. The tasks of a lane share what holds back its first, so that is asked once. */
export function queueExplainer(snapshot: Snapshot): (harness: OneShot | undefined, task: Task) => string {
  const { store, settings, now } = snapshot;
  const running = store.runs.running();
  const room = new Room(settings, running, () => true);
  const reasons = new Map<string, string>();

  const obstacleTo = (harness: OneShot, task: Task): string => {
    const block = blockOn(snapshot, harness, task);
    if (block) return block.message;
    const own = running.filter((run) => run.harness === harness.name);
    if (own.length >= harness.maxParallel)
      return own.length > 1 ? `${own.length} runs are under way` : `run ${own[0]?.id} is under way`;
    if (notBeforeOf(task) > now) return `run ${task.run.id} is to try again first`;
    const fits = room.fits({ ...task.run, runner: harness.runner?.name ?? null }, harness.maxParallel);
    return fits ? UNHINDERED : "max_concurrent leaves no room";
  };

  return (harness, task) => {
    if (notBeforeOf(task) > now) return whyPutOff(task);
    if (!harness) return "its harness is not in the config";
    if (harness.error !== null) return task.input.added ? harness.error : "its config has an error";
    if (task.place === null) return obstacleTo(harness, task);
    const first = (): Task => store.tasks.firstOfEachLane(task.harness).find(({ lane }) => lane === task.lane) ?? task;
    return cached(reasons, task.harness + task.lane, () => obstacleTo(harness, first()));
  };
}

function whyPutOff(task: Task): string {
  const { state, run } = task;
  const time = localTime(notBeforeOf(task));
  if (state.is === "queued" && state.why === "later") return `it is set for ${time}`;
  if (state.is === "queued" && state.why === "retry") return `attempt ${run.attempt} is due at ${time}`;
  return run.message?.replace(/^waiting: /, "") ?? `it goes on at ${time}`;
}
