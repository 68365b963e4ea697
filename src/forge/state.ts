/** What a forge says, in the same words for each kind. */

import { sha256 } from "../platform/native.ts";

export interface Issue {
  /** No other issue of the forge has it. */
  id: number;
  number: number;
  url: string;
  title: string;
  body: string;
  author: string;
  isOpen: boolean;
  labels: string[];
  updatedAt: number;
}

/** One time that a label was put on an issue. */
export interface Labelling {
  /** What it is remembered by. */
  mark: string;
  label: string;
  by: string;
  at: number;
}

/** A comment, a review, or a review's comment on a line. */
export interface Remark {
  /** Among comments, a later one has a higher id. */
  id: number;
  /** What it is remembered by. */
  mark: string;
  author: string;
  body: string;
  at: number;
  kind: "comment" | "review" | "changes" | "inline";
  /** Whether it begins `/harness`. */
  isCommand: boolean;
  /** For `inline`: its review's id, the file and line, and the diff up to there. */
  review?: number;
  place?: string;
  hunk?: string;
}

export interface Pull {
  number: number;
  url: string;
  state: "open" | "merged" | "closed";
  /** Null when it comes from a fork. */
  branch: string | null;
  head: string;
  target: string;
  updatedAt: number;
}

export interface Check {
  name: string;
  /** One that was cancelled or skipped has `ended` with nothing for an agent to mend. */
  state: "pending" | "failed" | "ended";
  detail: string;
  /** Fetches its log, where the forge has one. */
  log?: () => Promise<string>;
}

/** What differs between the kinds of forge. */
export interface Adapter {
  /** The queries that list a label's issues, and the pull requests that were closed last. */
  queries: { issues: string; lastClosed: string };
  labels(): Promise<string[]>;
  /** Oldest first. */
  labellings(issue: number): Promise<Labelling[]>;
  /** Whether its title or its body may have changed since `time`. */
  wasEdited(issue: Issue, time: number): Promise<boolean>;
  canWrite(user: string): Promise<boolean>;
  /** The reviews that stand, and their comments on lines. */
  reviews(pull: number): Promise<Remark[]>;
  checks(ref: string): Promise<Check[]>;
  merge(pull: Pull): Promise<unknown>;
}

/** A user who has been deleted is null. */
export type User = { login: string } | null;

export interface RawComment {
  id: number;
  user: User;
  body: string | null;
  created_at: string;
}

export function toRemark(kind: Remark["kind"], { id, user, body, created_at }: RawComment): Remark {
  const list = kind === "changes" ? "review" : kind;
  const [text, at] = [body ?? "", Date.parse(created_at)];
  const isCommand = /^\s*\/harness(\s|$)/.test(text);
  return { id, mark: `${list} ${id} ${at}`, kind, author: user?.login ?? "", body: text, at, isCommand };
}

export function toLabelling(id: number, label: string, user: User, time: string): Labelling {
  const at = Date.parse(time);
  return { mark: `label ${id} ${at}`, label, by: user?.login ?? "", at };
}

export const isWanted = (issue: Issue, label: string): boolean =>
  issue.isOpen && issue.labels.some((name) => isSame(name, label));

export const fingerprint = ({ title, body }: Issue): string => sha256(JSON.stringify([title, body]));

export function fromStatus(state: string, raw: { context: string; description: string | null }): Check {
  const detail = raw.description ?? "";
  // A status has no state for a job that was cancelled, only words.
  const isFailure = ["failure", "error"].includes(state) && !/\bcancell?ed\b/i.test(detail);
  return { name: raw.context, state: state === "pending" ? state : isFailure ? "failed" : "ended", detail };
}

/** Names of users and labels are the same in any case. */
export const isSame = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
