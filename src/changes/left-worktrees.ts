import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Run } from "../model/run.ts";
import { statOf } from "../platform/files.ts";
import type { Store } from "../store/store.ts";

/** The worktrees in the state folder that belong to no live run. They may hold work, so Harness never deletes them. */
export function leftWorktrees(store: Store): string[] {
  const folder = dirname(store.worktreeOf(0));
  if (!statOf(folder)?.isDirectory()) return [];
  // A run's folder is there only while it is active, so the runs are read on both sides of the listing.
  const [before, names, after] = [store.runs.running(), readdirSync(folder), store.runs.running()];
  const isLeft = (name: string): boolean => ![...before, ...after].some((run) => mayOwn(store, run, name));
  const opened = store.openings.all().map(({ site }) => basename(site.path));
  return names
    .filter((name) => isLeft(name) && !opened.includes(name))
    .sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10))
    .map((name) => join(folder, name))
    .filter((path) => statOf(path)?.isDirectory());
}

/** A run that is still making its worktree may not have recorded where. */
function mayOwn(store: Store, run: Run, name: string): boolean {
  if (run.worktreePath !== null) return basename(run.worktreePath) === name;
  const earlier = store.runs.get(store.tasks.get(run.task)?.workedRun ?? 0);
  return Number.parseInt(name, 10) === run.id || basename(earlier?.worktreePath ?? "") === name;
}
