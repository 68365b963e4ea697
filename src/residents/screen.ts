import xterm from "@xterm/headless";
import type { Mask } from "../platform/mask.ts";
import type { Size } from "../platform/pty.ts";
import { FIRST_SIZE, INPUT_MODES, type ScreenView, type Viewport } from "../view/screen-view.ts";
import { CURRENT_WIDTHS, lineText, maskedRow } from "./cells.ts";

const SHOW_CURSOR = 25;
const HYPERLINK = 8;
/** A program that asks more than this in one go is not reading the answers, and they would pile up. */
const LONGEST_REPLY = 1024;

interface Internals {
  _core: {
    /** The public `write` queues without bound, and a PTY cannot be paused. Parsing at once makes a flood wait for us. */
    writeSync(data: string | Uint8Array): void;
    /** Unlike the public one, it hands over the parameters themselves and not a copy. */
    registerCsiHandler(id: { final: string }, handler: (sequence: { params: Int32Array }) => boolean): void;
  };
}

/** What a resident's terminal shows. Viewers get pictures of it, and never the program's own escape sequences. */
export class Screen {
  readonly #terminal: xterm.Terminal;
  readonly #modes = new Set([SHOW_CURSOR]);
  #reply = "";

  constructor(scrollback: number) {
    const { columns: cols, rows } = FIRST_SIZE;
    this.#terminal = new xterm.Terminal({ cols, rows, scrollback, allowProposedApi: true, logLevel: "off" });
    const { unicode, parser } = this.#terminal;
    unicode.register(CURRENT_WIDTHS);
    unicode.activeVersion = CURRENT_WIDTHS.version;
    this.#terminal.onData((answer) => {
      if (this.#reply.length < LONGEST_REPLY) this.#reply += answer;
    });
    // Each handler returns false, so that xterm acts on the sequence too.
    parser.registerCsiHandler({ prefix: "?", final: "h" }, (modes) => this.#note(modes.flat(), true));
    parser.registerCsiHandler({ prefix: "?", final: "l" }, (modes) => this.#note(modes.flat(), false));
    parser.registerEscHandler({ final: "c" }, () => this.#note(INPUT_MODES, false) || this.#note([SHOW_CURSOR], true));
    // Viewers are not sent hyperlinks, and xterm would remember each for as long as its line lives.
    parser.registerOscHandler(HYPERLINK, () => true);
    this.#limitCounts("LMST", () => this.size.rows);
    this.#limitCounts("IZ", () => this.size.columns);
    this.#limitCounts("b", () => this.size.rows * this.size.columns);
  }

  get size(): Size {
    return { columns: this.#terminal.cols, rows: this.#terminal.rows };
  }

  /** Returns the terminal's answers to the program's queries, without which agents freeze on their first frame. */
  write(data: string | Uint8Array): string {
    this.#reply = "";
    this.#core.writeSync(data);
    return this.#reply;
  }

  resize({ columns, rows }: Size): void {
    this.#terminal.resize(columns, rows);
  }

  /** Undoes what the last program left set, and keeps what it printed. */
  prepare(): void {
    // CAN ends a sequence that was cut short.
    this.write(`\x18${this.#terminal.buffer.active.type === "alternate" ? "\x1b[?1049l" : ""}`);
    this.write(`\x1b[!p\x1b[?${INPUT_MODES.join(";")}l\x1b[?${SHOW_CURSOR}h`);
    this.write(`${this.#terminal.buffer.active.cursorX > 0 ? "\r\n" : ""}\x1b[J`);
  }

  /** A viewport that is too small shows the top left, moved down as far as it takes to include the cursor. */
  picture(viewport: Viewport, mask?: Mask): Omit<ScreenView, "version" | "state"> {
    const buffer = this.#terminal.buffer.active;
    const columns = Math.min(viewport.columns ?? Infinity, this.#terminal.cols);
    const rows = Math.min(viewport.rows ?? Infinity, this.#terminal.rows);
    const hidden = Math.max(0, buffer.cursorY + 1 - rows);
    const history = buffer.baseY + hidden;
    const back = Math.min(viewport.back ?? 0, history);
    const cell = buffer.getNullCell();
    const lines = Array.from({ length: rows }, (_, row) => {
      const line = buffer.getLine(history - back + row);
      const masked = mask && maskedRow(buffer, history - back + row, columns, mask);
      return masked ?? (line ? lineText(line, columns, cell) : "");
    });
    const cursor = { column: Math.min(buffer.cursorX, columns - 1), row: buffer.cursorY - hidden };
    return {
      columns,
      rows,
      lines,
      cursor: back === 0 && this.#modes.has(SHOW_CURSOR) ? cursor : null,
      input_modes: INPUT_MODES.filter((mode) => this.#modes.has(mode)),
      history,
      back,
    };
  }

  get #core(): Internals["_core"] {
    return (this.#terminal as unknown as Internals)._core;
  }

  /** xterm repeats these as often as it is told to, so one with a count of billions would hold serve up for minutes. */
  #limitCounts(finals: string, most: () => number): void {
    for (const final of finals)
      this.#core.registerCsiHandler({ final }, ({ params }) => {
        params[0] = Math.min(params[0] ?? 0, most());
        return false;
      });
  }

  #note(modes: readonly number[], isSet: boolean): false {
    for (const mode of modes) {
      if (!isSet) this.#modes.delete(mode);
      else if (mode === SHOW_CURSOR || INPUT_MODES.includes(mode)) this.#modes.add(mode);
    }
    return false;
  }
}
