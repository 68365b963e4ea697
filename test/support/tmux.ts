import { HARNESS, optionalProgram } from "./programs.ts";
import { until } from "./wait.ts";

export const TMUX = optionalProgram("tmux");

/** A pane, on a tmux server of its own, that runs Harness in the sandbox. */
export class Pane {
  #box;
  #socket;

  constructor(box, args, { columns = 80, rows = 24, env = {}, cwd = box.home, program = HARNESS } = {}) {
    this.#box = box;
    this.#socket = box.path(`tmux-${crypto.randomUUID().slice(0, 8)}`);
    const variables = Object.entries({ ...box.env, TERM: "tmux-256color", ...env }).map(
      ([name, value]) => `${name}=${value}`,
    );
    this.tmux(
      "-f",
      "/dev/null",
      "-u",
      "new-session",
      "-d",
      "-x",
      `${columns}`,
      "-y",
      `${rows}`,
      "-c",
      cwd,
      "env",
      "-i",
      ...variables,
      ...program,
      ...args,
    );
    box.onDispose(() => this.close());
  }

  tmux(...args) {
    return Bun.spawnSync([TMUX, "-S", this.#socket, ...args], { env: this.#box.env }).stdout.toString();
  }

  screen() {
    return this.tmux("capture-pane", "-p");
  }

  /** Waits until the screen shows the text or matches the pattern, and returns the screen. */
  shows(expected) {
    return until(
      () => `the pane shows ${expected}:\n${this.screen()}`,
      () => {
        const screen = this.screen();
        return (typeof expected === "string" ? screen.includes(expected) : expected.test(screen)) && screen;
      },
    );
  }

  /** By tmux's names, such as `Enter` or `C-c`. */
  press(...keys) {
    this.tmux("send-keys", ...keys);
  }

  type(text) {
    this.tmux("send-keys", "-l", "--", text);
  }

  resize(columns, rows) {
    this.tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  }

  close() {
    this.tmux("kill-server");
  }
}
