/** What became of a branch. One that a later attempt has replaced is `superseded`. */
export type Review = "waiting" | "accepted" | "rejected" | "superseded";

/** A task's branch, through all the runs that add to it. */
export interface Change {
  id: number;
  task: number;
  harness: string;
  /** The last run that worked on it. People name the change by that run's number. */
  run: number;
  /** The top of the checkout that has the branch. */
  repository: string;
  branch: string;
  /** The local branch that it started from, and that `accept` merges into. */
  target: string | null;
  /** The commits between which the work lies. */
  base: string | null;
  tip: string | null;
  /** The commit that has been pushed, or that `on_success` has been run for. */
  publishedTip: string | null;
  /** Its URL. */
  pullRequest: string | null;
  review: Review;
  /** Where the branch and its targets stood when they were last compared. */
  compared: string | null;
  /** As JSON, the files that it changed then, and those that conflicted. Each is null until it has been looked for. */
  files: string | null;
  conflicts: string | null;
}

/** What an agent is told of a change that its harness has made before. */
export interface EarlierChange extends Pick<Change, "run" | "review" | "files"> {
  answer: string | null;
  rejection: string | null;
}
