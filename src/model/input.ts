import type { Run } from "./run.ts";

/** What goes into one firing, beside the harness itself. A retry, a release and `rerun` keep it. */
export interface RunInput {
  /** Those that were given by hand. The rest have their defaults. */
  params?: Record<string, string>;
  event?: Event;
  /** What a person called the work: one line, which lists show and commits have as their subject. */
  title?: string;
  added?: Added;
  issue?: IssueInput;
}

/** The issue that a task is for. Its text is read when the task starts. */
export interface IssueInput {
  id: number;
  number: number;
  url: string;
  label: string;
  /** The mark of that putting of the label which made the task. */
  labelling: string;
  /** A digest of the title and the body that were labelled. */
  fingerprint: string;
  /** The id of its last comment when the task was made. */
  lastComment: number;
}

/** A task of `harness add`. No config declares its harness, so it carries its own. */
export interface Added {
  text: string;
  repository: string;
  /** The branch that was checked out. */
  branch: string;
  /** The config file whose `[tasks]` it has, or would have had. */
  file: string;
  /** A harness's keys as a config would have them, so that a key that comes later has its default. `env` has no values. */
  keys: Record<string, unknown>;
  /** Those of the keys that nobody wrote, and that follow from the repository's files. */
  guessed: string[];
}

/** Why a backlog cannot be run or edited as a harness of the config can. It follows the name. */
export const ONLY_ADDED = "only has the tasks that `harness add` gives it, and its keys are those of [tasks]";

export const isGuessed = ({ added }: RunInput, key: "check" | "worktree_setup"): boolean =>
  added?.guessed.includes(key) ?? false;

/** Something that happened and fires a run. Its payload is kept apart, as bytes. */
export interface Event {
  kind: "after" | "watch" | "webhook" | "at";
  /** Which one: `webhook.ci`, `after.collect`, `watch` or `at`. */
  source: string;
  /** The sender's delivery id, the earlier run's number, or one that Harness made up. */
  id: string;
  receivedAt: number;
  /** The file that a watch saw. */
  path?: string;
  /** For a file that was written during a run: how many runs in a row have changed their own file, and have led to the next. */
  streak?: { ownFile: number; anyFile: number };
  /** What a forge's webhook says, each field only where it has the expected shape. None of it is free text. */
  forge?: Partial<Record<"name" | "action" | "repo" | "number" | "sha" | "url", string>>;
}

/** A sender chooses its delivery's id, so only one that looks like an id may become part of a prompt or a command. */
export const PLAIN_ID = /^\w[\w.:-]{0,127}$/;

export const inputOf = ({ input }: Pick<Run, "input">): RunInput => (input === null ? {} : JSON.parse(input));
