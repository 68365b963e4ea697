import type { Size } from "../../platform/pty.ts";
import { INPUT_MODES, type ScreenView } from "../../view/screen-view.ts";

const set = (modes: readonly number[], isSet: boolean): string =>
  modes.map((mode) => `\x1b[?${mode}${isSet ? "h" : "l"}`).join("");

const [WRAP, CURSOR, ALTERNATE_SCREEN, WHOLE_FRAME] = [7, 25, 1049, 2026];

/** Wrapping is off, so that a character which this terminal draws wider than expected disturbs only its own line. */
export const ENTER = `${set([ALTERNATE_SCREEN], true)}${set([WRAP], false)}\x1b[2J`;
export const LEAVE = `\x1b[0m${set([...INPUT_MODES, ALTERNATE_SCREEN], false)}${set([WRAP, CURSOR], true)}`;

/** Turns each picture of a screen into the escape sequences that update the terminal from the picture before. */
export class Painter {
  #lines: string[] = [];
  #modes: number[] = [];

  /** For when the terminal may show anything, as after a resize. */
  forget(): void {
    this.#lines = [];
  }

  /** `label` is laid over the bottom right corner. */
  paint({ lines, cursor, input_modes: modes }: ScreenView, { columns, rows }: Size, label: string): string {
    const overlay = label && `\x1b[${Math.max(1, columns - label.length - 1)}G\x1b[7m ${label} \x1b[0m`;
    const next = Array.from({ length: rows }, (_, row) => (lines[row] ?? "") + (row === rows - 1 ? overlay : ""));
    const changes = next.map((line, row) => (line === this.#lines[row] ? "" : `\x1b[${row + 1}H\x1b[2K${line}`));
    // Turning one kind of mouse reporting off turns off every kind, so those that stay are set again.
    const modeChanges = modes.join() === this.#modes.join() ? "" : set(this.#modes, false) + set(modes, true);
    this.#lines = next;
    this.#modes = modes;
    return [
      set([WHOLE_FRAME], true),
      set([CURSOR], false),
      ...changes,
      modeChanges,
      cursor ? `\x1b[${cursor.row + 1};${cursor.column + 1}H${set([CURSOR], true)}` : "",
      set([WHOLE_FRAME], false),
    ].join("");
  }
}
