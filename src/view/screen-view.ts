import type { ResidentState } from "../store/residents.ts";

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
