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

export function endedRun(store: Store, id: number): Run {
  const run = recordOf(store, id);
  if (run.endedAt === null) throw new Refused(`run ${id} is still ${run.outcome}`);
  return run;
}
