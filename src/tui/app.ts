import * as pi from "@earendil-works/pi-tui";
import type { Locations } from "../config/locations.ts";
import { SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import type { Tone } from "../text/paint.ts";
import { oneLine } from "../text/plain.ts";
import { footer, keyName } from "./keys.ts";
import { fill, firstLines, indent, paint, wrap } from "./layout.ts";
import type { LiveSurvey } from "./live-survey.ts";
import type { Branches } from "./review/branches.ts";
import type { Binding, Screen } from "./screen.ts";

const POLL_MS = { live: 250, calm: SECOND };
const NOTICE_MS = { good: 4 * SECOND, bad: 20 * SECOND };

/** What the dashboard's screens share. */
export interface Session {
  locations: Locations;
  app: App;
  live: LiveSurvey;
  branches: Branches;
}

interface Notice {
  text: string;
  tone: Tone | null;
  until: number;
  /** Makes the notice a question, and runs when the answer is yes. */
  onYes?(): unknown;
}

/** The terminal, and the stack of screens on it. It ends when the last screen is closed. */
export class App {
  readonly tui: pi.TUI;
  readonly #screens: Screen[] = [];
  readonly #ended = Promise.withResolvers<void>();
  readonly #unfinished = new Set<Promise<unknown>>();
  #notice: Notice | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isReleased = false;

  constructor() {
    // Otherwise pi-tui would run tmux to detect the terminal's capabilities.
    pi.setCapabilities({ images: null, trueColor: false, hyperlinks: false });
    // Without the mouse, the terminal's own selection goes on working.
    const tui = new pi.TuiAltScreen(new pi.ProcessTerminal(), false, undefined, { mouse: false });
    const root: pi.Component = {
      render: (width) => this.#render(width, tui.terminal.rows),
      handleInput: (data) => this.#receive(data),
      capturesViewportInput: true,
      invalidate() {},
    };
    tui.setLayoutRoot(root);
    tui.setFocus(root);
    this.tui = tui;
  }

  async run(first: Screen): Promise<void> {
    for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => this.quit());
    // While the editor or a resident has the terminal, Ctrl-C must not end the dashboard.
    process.on("SIGINT", () => this.#isReleased || this.quit());
    process.stdin.on("error", () => this.quit());
    process.stdout.on("error", () => this.quit());
    this.open(first);
    this.tui.start();
    try {
      await this.#ended.promise;
    } finally {
      clearTimeout(this.#timer);
      // With the kitty protocol, the release of the key that quit is reported too, and would land in the shell.
      if (pi.isKittyProtocolActive()) await this.tui.terminal.drainInput();
      if (!this.#isReleased) this.tui.stop({ preserveScreen: true });
    }
    await Promise.allSettled(this.#unfinished).then((results) => {
      for (const result of results) if (result.status === "rejected") throw result.reason;
    });
  }

  /** If the user quits before `work` is done, `run` waits for it, and fails if it does. */
  beforeExit<T>(work: Promise<T>): Promise<T> {
    this.#unfinished.add(work);
    return work.finally(() => this.#unfinished.delete(work));
  }

  open(screen: Screen): void {
    this.#screens.push(screen);
    this.#pollIn(0);
  }

  close(): void {
    if (this.#screens.length === 1) this.quit();
    else this.#screens.pop();
    this.#pollIn(0);
  }

  isShowing(screen: Screen): boolean {
    return this.#screen === screen;
  }

  quit(): void {
    this.#ended.resolve();
  }

  /** Shows a message above the footer for a while, or until the next key. */
  say(text: string, tone: Tone | null = null): void {
    if (this.#notice?.onYes) return;
    this.#notice = { text, tone, until: Date.now() + NOTICE_MS[tone === "red" ? "bad" : "good"] };
    this.tui.requestRender();
  }

  /** Any key but `y` is a no. */
  confirm(question: string, onYes: () => unknown): void {
    this.#notice = { text: question, tone: "yellow", until: Infinity, onYes };
  }

  /** Restores the terminal for `work`, and takes it back afterwards. */
  async releaseTerminal<T>(work: () => Promise<T> | T): Promise<T> {
    this.#isReleased = true;
    this.tui.stop({ preserveScreen: true });
    try {
      return await work();
    } finally {
      this.#isReleased = false;
      this.tui.start();
      // Forced, because a render requested while the library was stopped makes it ignore ordinary requests.
      this.tui.requestRender(true);
    }
  }

  /** Runs an action, and shows any error as a message instead of ending the app. */
  async attempt(action: () => unknown): Promise<void> {
    try {
      await action();
    } catch (error) {
      this.say(messageOf(error), "red");
    }
    this.tui.requestRender();
    this.#pollIn(0);
  }

  get #screen(): Screen {
    return this.#screens.at(-1) as Screen;
  }

  #bindings(): Binding[] {
    return [
      ...this.#screen.bindings(),
      { keys: ["ctrl+c"], run: () => this.quit() },
      { keys: ["ctrl+z"], run: () => this.releaseTerminal(() => process.kill(process.pid, "SIGTSTP")) },
      { keys: ["ctrl+l"], run: () => this.tui.requestRender(true) },
    ];
  }

  #receive(data: string): void {
    const key = keyName(data);
    const onYes = this.#notice?.onYes;
    this.#notice = undefined;
    void this.attempt(() => {
      if (onYes) return key.toLowerCase() === "y" && onYes();
      const binding = this.#bindings().find(({ keys }) => keys.includes(key));
      return binding?.run ? binding.run() : this.#screen.type?.(data);
    });
  }

  #pollIn(delay: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#poll().catch(this.#ended.reject), delay);
  }

  async #poll(): Promise<void> {
    const isStale = Date.now() > (this.#notice?.until ?? Infinity);
    if (isStale) this.#notice = undefined;
    const hasNews = !this.#isReleased && (await this.#screen.poll?.());
    if (hasNews || isStale) this.tui.requestRender();
    this.#pollIn(this.#screen.isLive?.() ? POLL_MS.live : POLL_MS.calm);
  }

  #render(width: number, height: number): string[] {
    const notice = this.#notice;
    const message = notice ? firstLines(wrap(paint(notice.tone, oneLine(notice.text)), width - 2), 4) : [];
    // A message covers the screen's last lines, so that nothing jumps when it comes and goes.
    const body = fill(this.#screen.render({ width, height: height - 1 }), height - 1 - message.length);
    const hints = notice?.onYes ? ANSWERS : this.#screen.bindings();
    return [...body, ...indent([...message, footer(hints, width - 2)])];
  }
}

const ANSWERS = [
  { keys: ["y"], label: "yes" },
  { keys: ["n"], label: "no" },
];
