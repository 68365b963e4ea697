/** Finding what a person means by a run's number. */

import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";

/** The run, or its repository, is not in a state that allows what was asked. */
export class Refused extends UserError {}

export function recordOf(store: Store, id: number): Run {
  const run = store.runs.get(id);
  if (!run) throw new UserError(`there is no run ${id}. \`harness runs\` lists them`);
  return run;
}

export const taskOf = (store: Store, run: Pick<Run, "task">): Task => store.tasks.get(run.task) as Task;

/** Whether the task waits for review with no branch: an added one that changed nothing, whose answer is the result. */
export const isAnswerOnly = (store: Store, { id, state }: Task): boolean =>
  state.is === "waiting" && state.for === "review" && store.changes.waitingOf(id).length === 0;

/** The runs that wait for review, oldest first: those with a waiting branch, and those whose answer is the result. */
export function awaitingReview(store: Store): Run[] {
  const answers = store.tasks.answersOnly().filter((task) => task.input.added);
  const runs = answers.flatMap(({ workedRun, run }) => store.runs.get(workedRun ?? run.id) ?? []);
  return [...store.runs.waiting(), ...runs].sort((a, b) => a.id - b.id);
}

export function endedRun(store: Store, id: number): Run {
  const run = recordOf(store, id);
  if (run.endedAt === null) throw new Refused(`run ${id} is still ${run.outcome}`);
  return run;
}

/** A message while `harness open` has the task's worktree. Undefined otherwise. */
export function whyInUse(store: Store, task: number): string | undefined {
  const opening = store.openings.get(task);
  return opening && `\`harness open ${opening.run}\` has it open, in ${opening.site.path}`;
}

export function requireNotInUse(store: Store, task: number): void {
  const why = whyInUse(store, task);
  if (why) throw new Refused(`${why}. Leave that first`);
}
