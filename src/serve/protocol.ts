/** What the control API sends, beside harnesses and runs. */
import type { Problem } from "../config/problem.ts";
import type { ResidentState } from "../store/residents.ts";
import type { HarnessView } from "../view/harness-view.ts";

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

/** A resident's terminal until somebody attaches. */
export const FIRST_SIZE = { columns: 80, rows: 24 };
/** For columns and rows alike. */
export const SMALLEST_SIZE = 2;
export const LARGEST_SIZE = 1000;

/** Cursor keys, mouse reports and their encoding, focus reports and bracketed paste. */
export const INPUT_MODES: readonly number[] = [1, 1000, 1002, 1003, 1004, 1006, 2004];

/** How much of a screen a viewer has room for, and how many lines back it looks. */
export interface Viewport {
  columns?: number;
  rows?: number;
  back?: number;
}

/** What a resident's terminal shows. */
export interface ScreenView {
  columns: number;
  rows: number;
  /** One for each row. The only escape sequences in them are SGR, and each ends with its colours off. */
  lines: string[];
  /** Counted from 0. Null when it is hidden. */
  cursor: { column: number; row: number } | null;
  /** The DEC private modes that the program has set and that change what a terminal sends it. */
  input_modes: number[];
  /** How many lines have scrolled off the top, and how many of those this view goes back. */
  history: number;
  back: number;
  /** Changes with all of the above, and with `state`. */
  version: number;
  state: ResidentState;
}

/** The body of a reply with a status of 400 or more. */
export interface ErrorReply {
  error: string;
}
