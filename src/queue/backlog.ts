/** A repository's backlog: the tasks that `harness add` has put in its line. Each carries its own harness. */

import { basename } from "node:path";
import { advice } from "../alerts/raise.ts";
import type { Catalog } from "../config/catalog.ts";
import type { OneShot } from "../config/model.ts";
import type { Added } from "../model/input.ts";
import type { Task } from "../model/task.ts";
import { sha256 } from "../platform/native.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { isOpen, nextChange } from "../schedule/hours.ts";
import type { Store } from "../store/store.ts";
import { oneLine } from "../text/plain.ts";
import { truncate } from "../text/width.ts";
import { plural } from "../text/words.ts";
import { blockOn } from "./blocked.ts";
import type { Firing } from "./enqueue.ts";
import { Refused, taskOf } from "./lookup.ts";
import { submit } from "./submit.ts";
import type { Snapshot, Transaction } from "./transaction.ts";

const LONGEST_TITLE = 200;

type Config = Pick<Catalog, "oneShot" | "harnessFor">;

/** `FOLDER/tasks`, or `FOLDER-2/tasks` when another repository or a project's harness has that name. */
export function backlogName(store: Store, repository: string, isDeclared: (name: string) => boolean): string {
  const folder = oneLine(basename(repository)).replace(/^[-\s]+/, "") || "repository";
  const isTaken = (name: string): boolean =>
    store.backlogs.has(name) || isDeclared(name) || store.runs.list({ harness: name, limit: 1 }).length > 0;
  const known = store.backlogs.nameOf(repository);
  let name = known ?? `${folder}/tasks`;
  for (let suffix = 2; !known && isTaken(name); suffix++) name = `${folder}-${suffix}/tasks`;
  return name;
}

/** A declared one-shot, or for a backlog the harness of its last or latest task. For what concerns a whole line, such as a pause. */
export function harnessNamed(config: Config, store: Store, name: string): OneShot | undefined {
  const declared = config.oneShot(name);
  if (declared || !store.backlogs.has(name)) return declared;
  const run = store.tasks.lastInLine(name)?.run ?? store.runs.list({ harness: name, limit: 1 })[0];
  const harness = run && config.harnessFor(run);
  if (!harness) return undefined;
  return { ...harness, prompt: null, description: `the tasks added in ${abbreviateHome(harness.workdir)}` };
}

/** One for each backlog that has a history. */
export const backlogHarnesses = (config: Config, store: Store): OneShot[] =>
  store.backlogs.names().flatMap((name) => (!config.oneShot(name) && harnessNamed(config, store, name)) || []);

/** Whether an added task can start by that time with no help from a person. */
export function startsBy(config: Config, snapshot: Snapshot, time: number): boolean {
  const { tasks, backlogs } = snapshot.store;
  const canStart = (task: Task): boolean => {
    const harness = config.harnessFor(task.run);
    const { state } = task;
    if (harness?.error !== null || state.is !== "queued" || state.why === "fault" || state.notBefore > time)
      return false;
    // Hours may open and close again before `time`. Any other block that has lifted stays so.
    const [hours, from] = [harness.operatingHours, Math.max(snapshot.now, state.notBefore)];
    if (hours !== null && !isOpen(hours, from) && nextChange(hours, from) > time) return false;
    return blockOn({ ...snapshot, now: time }, { ...harness, operatingHours: null }, task) === null;
  };
  return backlogs
    .names()
    .some((name) => [...tasks.firstOfEachLane(name), ...tasks.firstLater(name, time)].some(canStart));
}

/** Tasks for one repository, with the same settings. */
export interface Addition {
  texts: string[];
  settings: Omit<Added, "text">;
  harness: OneShot;
}

export interface AddedTask {
  task: Task;
  /** False when a task with that text was open already. */
  isNew: boolean;
}

export const setFor = (at: number | undefined): Partial<Firing> =>
  at === undefined ? {} : { trigger: "at", dueAt: at };

/** Adds all of them or none. `how` is for tasks that are not simply to wait for their turn. */
export function addTasks(tx: Transaction, addition: Addition, how: Partial<Firing> = {}): AddedTask[] {
  const { tasks, backlogs } = tx.store;
  const { texts, settings } = addition;
  // Another process may have taken the name since the addition was prepared.
  const name = backlogName(tx.store, settings.repository, (each) => tx.harnessOf(each) !== undefined);
  const harness = { ...addition.harness, name };
  backlogs.add(name, settings.repository);
  const before = tasks.countWaiting(name);
  const byKey = new Map(texts.map((text) => [`add ${sha256(`${settings.repository}\0${oneLine(text)}`)}`, text]));
  const results = [...byKey].map(([key, text]): AddedTask => {
    const open = tasks.openWithFirstKey(key);
    if (open) return { task: open, isNew: false };
    const input = { title: titleIn(text), added: { ...settings, text } };
    const run = submit(tx, harness, { trigger: "add", whenBlocked: "wait", ...how, input, key });
    return { task: taskOf(tx.store, run), isNew: true };
  });
  const [waiting, more] = [before.queued + before.later + before.failed, results.filter((each) => each.isNew).length];
  if (more === 0 || waiting + more <= harness.maxQueued) return results;
  throw new Refused(
    `${name} has ${plural(waiting, "task")} waiting, and ${more} more would be over max_queued = ${harness.maxQueued}, so none is added. Raise it under [tasks], or see \`${advice("tasks", name)}\``,
  );
}

const titleIn = (text: string): string =>
  truncate(oneLine(text.split("\n", 1)[0] ?? "").replace(/^#+ /, ""), LONGEST_TITLE);
