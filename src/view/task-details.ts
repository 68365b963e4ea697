import { advice } from "../alerts/raise.ts";
import type { Catalog } from "../config/catalog.ts";
import type { Message } from "../model/continuation.ts";
import { barsBranch, flagsOf, isKeptBack } from "../model/flags.ts";
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import type { Store } from "../store/store.ts";
import { settingsInWords } from "./added-wording.ts";
import { type RunView, runView } from "./run-view.ts";
import type { TaskView } from "./task-view.ts";
import { taskView } from "./task-view.ts";
import { queueExplainer } from "./why-queued.ts";

/** The tasks as JSON, each queued one with its reason. */
export function taskViews(tasks: Task[], store: Store, catalog: Catalog, now: number): TaskView[] {
  const whyQueued = queueExplainer({ store, settings: catalog.settings, now });
  return tasks.map((task) =>
    taskView(task, store, task.state.is === "queued" ? whyQueued(catalog.harnessFor(task.run), task) : undefined),
  );
}

/** What `describe RUN` prints. Part of the public contract. */
export interface WholeTask extends TaskView {
  /** For an added task: what was fixed when it was added, in words. */
  settings: string[];
  params: Record<string, string>;
  event: { source: string; id: string; path: string | null } | null;
  /** Its runs, oldest first. */
  history: RunView[];
  messages: (Message & { after_run: number })[];
  /** The commands that the user may type next. */
  next: string[];
}

export function wholeTask(task: Task, store: Store, catalog: Catalog, now: number): WholeTask {
  const { params = {}, event, added } = task.input;
  const harness = added && catalog.harnessFor(task.run);
  const runs = store.runs.ofTask(task.id);
  return {
    ...(taskViews([task], store, catalog, now)[0] as TaskView),
    settings: harness ? settingsInWords(harness, added) : [],
    params,
    event: event ? { source: event.source, id: event.id, path: event.path ?? null } : null,
    history: runs.map(runView),
    messages: store.messages.of(task.id).map(({ from, text, after }) => {
      return { from, text, after_run: runs.findLast((run) => run.id <= after)?.id ?? task.id };
    }),
    next: nextCommands(task, runs),
  };
}

function nextCommands({ state, run }: Task, runs: Run[]): string[] {
  if (state.is === "closed") return [];
  if (state.is === "running") return [advice("logs", run.id, "--follow")];
  if (state.is === "queued" || run.endedAt === null) return [advice("reject", run.id)];
  const holder = runs.findLast((each) => each.review === "waiting");
  const reply = runs.some((each) => each.promptSha256 !== null) && advice("reply", run.id, "MESSAGE");
  const publish = isKeptBack(run) && advice("publish", run.id);
  const diff = holder && advice("diff", holder.id);
  const commands = {
    review: [diff, !flagsOf(holder ?? run).some(barsBranch) && advice("accept", (holder ?? run).id), publish, reply],
    answer: [diff, publish, reply],
    failure: [run.hasFolder && advice("logs", run.id), publish, advice("rerun", run.id), reply],
  };
  return [...commands[state.for].flatMap((command) => command || []), advice("reject", run.id)];
}
