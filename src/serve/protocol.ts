/** What the control API sends, beside harnesses and runs. */
import type { Problem } from "../config/problem.ts";
import type { HarnessView } from "../view/harness-view.ts";

/** The header of every reply that says which shapes it has. Raise the value when a verb could misread an earlier serve's. */
export const PROTOCOL = { header: "harness-protocol", value: "1" };

export function withProtocol(response: Response): Response {
  response.headers.set(PROTOCOL.header, PROTOCOL.value);
  return response;
}

/** A problem without its source line, which may hold a prompt or a secret. */
export type ProblemView = Omit<Problem, "excerpt" | "width">;

export function problemView({ severity, file, line, column, harness, message, remedy }: Problem): ProblemView {
  return { severity, file, line, column, harness, message, remedy };
}

export interface ServeStatus {
  pid: number;
  version: string;
  started_at: string;
  config: string;
  state_dir: string;
  socket: string;
  /** The PATH on which serve looks for agents. */
  path: string;
  /** The zone of the schedules that name none. */
  timezone: string;
  /** The files of the projects that it serves. */
  projects: string[];
  /** Those of them whose file differs from the version that is served. */
  changed_projects: string[];
  harnesses: number;
  running: number;
  /** The errors in the config as it is on disk. While there are any, an earlier version is in force. */
  problems: ProblemView[];
  /** Why nothing can be recorded, and so nothing runs. */
  store_error: string | null;
}

export interface Overview {
  status: ServeStatus;
  harnesses: HarnessView[];
}

export interface Validation {
  ok: boolean;
  problems: ProblemView[];
}

/** The body of a reply with a status of 400 or more. */
export interface ErrorReply {
  error: string;
}
