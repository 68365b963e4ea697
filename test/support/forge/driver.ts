import type { Front } from "./front.ts";

type Files = Record<string, string>;
type Comment = { id: number; user: string; body: string };
type Issue = { number: number; title: string; body: string; state: "open" | "closed"; url: string };
type PullRequest = Issue & { user: string; head: string; base: string; sha: string; merged: boolean };

/**
 * One new repository on a forge, with a commit on `main` and the labels `agent` and `bug`: what people and CI do there, and
 * what they see. `by` is one of people.ts, and the owner if it is left out. Only Harness goes through `front`.
 */
export interface Driver {
  kind: "github" | "gitea";
  front: Front;
  /** OWNER/REPOSITORY */
  name: string;
  /** By their names in `TOKENS`. */
  tokens: Record<string, string>;
  /** A script to put on PATH as `ssh`, which reaches the repository as its owner. */
  sshScript(): Promise<string>;

  openIssue(issue: { title: string; body?: string; labels?: string[] }, by?: string): Promise<number>;
  /** A stranger can too, as through an issue template. */
  label(number: number, name: string, by?: string): Promise<void>;
  unlabel(number: number, name: string): Promise<void>;
  edit(number: number, fields: { title?: string; body?: string }, by?: string): Promise<void>;
  /** An issue or a pull request. */
  setState(number: number, state: "open" | "closed"): Promise<void>;
  comment(number: number, body: string, by?: string): Promise<number>;
  editComment(id: number, body: string, by?: string): Promise<void>;
  review(
    number: number,
    review: {
      verdict: "changes" | "comment" | "approve";
      body?: string;
      inline?: { path: string; line: number; body: string }[];
    },
    by: string,
  ): Promise<void>;
  merge(number: number): Promise<void>;
  /** Adds files to a branch that exists, and returns the commit. */
  commit(branch: string, files: Files): Promise<string>;
  /** Refuses every push to the branches that match, and a merge until these checks have passed. Returns the undoing. */
  protect(pattern: string, checks?: string[]): Promise<() => Promise<void>>;
  /** From then on, even a fetch needs a token. */
  makePrivate(): Promise<void>;
  status(sha: string, name: string, state: "pending" | "success" | "failure", description?: string): Promise<void>;

  issue(number: number): Promise<Issue>;
  /** Open and closed, oldest first. */
  pullRequests(): Promise<PullRequest[]>;
  comments(number: number): Promise<Comment[]>;
  /** Runs git in the forge's own copy, to read it. */
  git(...args: string[]): string;
  /** Throws if Harness has broken a rule of the forge's API. */
  close(): void;
}
