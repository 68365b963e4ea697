import type { RunView } from "./run-view.ts";

export interface CommitView {
  commit: string;
  subject: string;
}

/** What `accept` or `reject` did to one run, as JSON. Part of the public contract. */
export interface DecisionView {
  run: RunView;
  decision: "accepted" | "rejected";
  /** Whether it had been decided this way before. */
  repeated: boolean;
  /** The branch that it has just been merged into. */
  into: string | null;
  /** What came in with it and is not the run's own work, newest first. */
  other_commits: CommitView[];
  /** Why its branch is still there, if it is. */
  branch_kept: string | null;
  /** The branches of its earlier attempts that are still there. */
  attempts_kept: string[];
  /** Whether the run had no branch to decide, so that its task was closed. `reject` takes any branch that waited there. */
  task_only: boolean;
}
