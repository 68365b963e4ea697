import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { maskOf } from "../platform/mask.ts";
import type { Size } from "../platform/pty.ts";
import { SECOND } from "../text/duration.ts";
import { FIRST_SIZE, type ScreenView, type Viewport } from "../view/screen-view.ts";
import type { Life } from "./life.ts";
import type { Screen } from "./screen.ts";

/** A program draws a frame in several writes, and a viewer is better off without the ones between. */
const FRAME_MS = 12;
/** Well within a client's patience. */
const LONGEST_WAIT = 20 * SECOND;
/** A program with this much input unread is not waiting for an answer, and more would only pile up. */
const DEAF_BACKLOG = 4096;

/**
 * A resident's terminal as its viewers meet it, across restarts. They ask for pictures and nothing is kept for them,
 * so one that is slow or stuck costs nothing and holds up nobody.
 */
export class Display {
  #screen: Screen | undefined;
  #terminal: Life["terminal"] | undefined;
  /** Of every program so far, since what one printed stays on the screen after it. */
  readonly #secrets = new Set<string>();
  #version = 0;
  readonly #events = new EventEmitter().setMaxListeners(0);

  /** Readies the screen for a new program, and returns its size. */
  async prepare(scrollback: number): Promise<Size> {
    this.#screen ??= new (await import("./screen.ts")).Screen(scrollback);
    this.#screen.prepare();
    return this.#screen.size;
  }

  connect(life: Pick<Life, "terminal" | "secrets"> | undefined): void {
    this.#terminal = life?.terminal;
    for (const secret of life?.secrets ?? []) this.#secrets.add(secret);
  }

  show(bytes: Uint8Array): void {
    const answers = this.#screen?.write(bytes) ?? "";
    if (this.#terminal && this.#terminal.backlog() < DEAF_BACKLOG) this.type(answers);
    this.touch();
  }

  type(text: string): void {
    if (text !== "") this.#terminal?.write(text);
  }

  resize(size: Size): void {
    if (!this.#screen || (size.columns === this.#screen.size.columns && size.rows === this.#screen.size.rows)) return;
    this.#screen.resize(size);
    this.#terminal?.resize(size);
    this.touch();
  }

  /** Tells the viewers that there is something new to see. */
  touch(): void {
    this.#version++;
    this.#events.emit("change");
  }

  /** With `after`, first waits a while for a version other than that one. */
  async picture(
    viewport: Viewport,
    { after, masked }: { after?: number; masked?: boolean },
  ): Promise<Omit<ScreenView, "state">> {
    if (after === this.#version)
      await once(this.#events, "change", { signal: AbortSignal.timeout(LONGEST_WAIT) }).catch(() => {});
    if (after !== undefined) await sleep(FRAME_MS);
    const picture = this.#screen?.picture(viewport, masked ? maskOf([...this.#secrets]) : undefined) ?? blank(viewport);
    return { ...picture, version: this.#version };
  }
}

function blank(viewport: Viewport): Omit<ScreenView, "state" | "version"> {
  const { columns = FIRST_SIZE.columns, rows = FIRST_SIZE.rows } = viewport;
  return { columns, rows, lines: Array(rows).fill(""), cursor: null, input_modes: [], history: 0, back: 0 };
}
