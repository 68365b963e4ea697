import { leftWorktrees } from "../../changes/left-worktrees.ts";
import type { Store } from "../../store/store.ts";
import { type Finding, warning } from "./finding.ts";

export function checkLeftWorktrees(store: Store): Finding[] {
  const remedy = "Take what you need from it, delete it, and run `git worktree prune` in its repository.";
  return leftWorktrees(store).map((path) => warning("workdir", `the worktree ${path} belongs to no live run`, remedy));
}
