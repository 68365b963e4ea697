import type { Size } from "../../platform/pty.ts";
import { writeAll } from "../../platform/terminal.ts";
import { SECOND } from "../../text/duration.ts";
import { UserError } from "../../text/errors.ts";
import { FIRST_SIZE, LARGEST_SIZE, type ScreenView, SMALLEST_SIZE } from "../../view/screen-view.ts";
import { askServe, harnessRoute } from "../client/control.ts";
import { Painter } from "./painter.ts";

/** Ctrl-], as in telnet: tmux, screen and the agents leave it alone. */
const DETACH = "\x1d";
const SCROLLS: Record<string, number> = { "\x1b[5~": 1, "\x1b[6~": -1 };
const HINT_MS = 3 * SECOND;

/** Why an attachment is over. */
export type EndReason = "detached" | "stopped" | "failed" | "signalled";

/** Paints a resident's screen as it changes, and sends it the keys. */
export class Viewer {
  readonly #socket: string;
  readonly #route: string;
  readonly #readOnly: boolean;
  readonly #painter = new Painter();
  readonly #ended = Promise.withResolvers<EndReason>();
  #over = false;
  /** Aborted when the picture that is being waited for is no longer the one wanted. */
  #waiting = new AbortController();
  #latest: ScreenView | undefined;
  #back = 0;
  #hinting = true;
  #unsent = "";
  #sending: Promise<void> = Promise.resolve();

  constructor(socket: string, name: string, readOnly: boolean) {
    this.#socket = socket;
    this.#route = harnessRoute(name);
    this.#readOnly = readOnly;
  }

  async watch(): Promise<EndReason> {
    const timer = setTimeout(() => this.#endHint(), HINT_MS);
    this.#send("");
    this.#sending.then(() => this.#follow()).catch(this.#ended.reject);
    try {
      return await this.#ended.promise;
    } finally {
      this.#over = true;
      clearTimeout(timer);
      this.#waiting.abort();
    }
  }

  end(why: EndReason): void {
    this.#ended.resolve(why);
  }

  press(keys: string): void {
    const [typed = "", afterDetach] = keys.split(DETACH);
    const { history = 0, rows = 0 } = this.#latest ?? {};
    // A full-screen program has no history, and gets these keys for itself.
    const pages = history > 0 && (this.#back > 0 || SCROLLS[typed] === 1) ? SCROLLS[typed] : undefined;
    this.#scrollTo(pages ? Math.max(0, Math.min(history, this.#back + pages * (rows - 1))) : 0);
    if (!pages && typed !== "") this.#send(typed);
    if (afterDetach === undefined) return;
    // What was typed just before should get there, but a serve that hangs must not keep the user here.
    setTimeout(() => this.end("detached"), SECOND).unref();
    this.#sending.then(() => this.end("detached"));
  }

  resized(): void {
    this.#painter.forget();
    this.#send("");
    this.#waiting.abort();
  }

  async #follow(): Promise<void> {
    let after = "";
    while (!this.#over) {
      this.#waiting = new AbortController();
      const { signal } = this.#waiting;
      const { columns, rows } = terminalSize();
      const route = `${this.#route}/screen?columns=${columns}&rows=${rows}&back=${this.#back}${after}`;
      const screen = await askServe<ScreenView>(this.#socket, "GET", route, undefined, signal).catch((error) => {
        if (!signal.aborted) throw error;
      });
      after = "";
      if (signal.aborted) continue;
      if (!screen) throw new UserError("serve has stopped");
      if (screen.state === "stopped" || screen.state === "failed") return this.end(screen.state);
      after = `&after=${screen.version}`;
      this.#latest = screen;
      this.#paint();
    }
  }

  /** Sends keys in order, with this terminal's size, so that the resident's screen fits whoever typed last. */
  #send(text: string): void {
    if (this.#readOnly) return;
    const joinsQueued = this.#unsent !== "";
    this.#unsent += text;
    if (joinsQueued) return;
    this.#sending = this.#sending
      .then(async () => {
        const body = { text: this.#unsent, ...terminalSize() };
        this.#unsent = "";
        await askServe(this.#socket, "POST", `${this.#route}/input`, body);
      })
      .catch(this.#ended.reject);
  }

  #scrollTo(back: number): void {
    if (back === this.#back) return;
    this.#back = back;
    this.#waiting.abort();
  }

  #endHint(): void {
    this.#hinting = false;
    this.#paint();
  }

  #paint(): void {
    const screen = this.#latest;
    if (!screen) return;
    const notes = [
      screen.state === "restarting" && "restarting",
      screen.back > 0 && `${screen.back} lines back`,
      this.#readOnly && "read-only",
    ].filter(Boolean);
    const label = this.#hinting || notes.length > 0 ? [...notes, "Ctrl-] detaches"].join(" · ") : "";
    const shown = this.#readOnly ? { ...screen, input_modes: [] } : screen;
    if (!writeAll(1, this.#painter.paint(shown, terminalSize(), label))) this.end("signalled");
  }
}

function terminalSize(): Size {
  const bounded = (count: number): number => Math.max(SMALLEST_SIZE, Math.min(count, LARGEST_SIZE));
  return {
    columns: bounded(process.stdout.columns || FIRST_SIZE.columns),
    rows: bounded(process.stdout.rows || FIRST_SIZE.rows),
  };
}
