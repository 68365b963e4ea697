import type { App } from "./app.ts";
import { clamp, movements } from "./cursor.ts";
import { indent, rule } from "./layout.ts";
import type { Binding, Screen, Size } from "./screen.ts";

export interface Pages extends Pick<Screen, "poll" | "isLive"> {
  title: string;
  rows(width: number): string[];
  /** Opens at the end, and stays there as more comes, until it is scrolled away. */
  follows?: boolean;
}

/** A text to scroll through. */
export class Pager implements Screen {
  readonly poll: Screen["poll"];
  readonly isLive: Screen["isLive"];
  readonly #app: App;
  readonly #pages: Pages;
  /** Infinity sticks to the end. */
  #top: number;
  #lastTop = 0;
  #page = 1;

  constructor(app: App, pages: Pages) {
    this.#app = app;
    this.#pages = pages;
    this.poll = pages.poll;
    this.isLive = pages.isLive;
    this.#top = pages.follows ? Infinity : 0;
  }

  render({ width, height }: Size): string[] {
    const rows = this.#pages.rows(width - 2);
    this.#page = Math.max(1, height - 2);
    this.#lastTop = Math.max(0, rows.length - this.#page);
    const top = Math.min(this.#top, this.#lastTop);
    const shown = rows.slice(top, top + this.#page);
    const position = this.#lastTop > 0 ? `${top + 1}–${top + shown.length} of ${rows.length}` : "";
    return [rule(this.#pages.title, position, width), ...indent(shown)];
  }

  bindings(): Binding[] {
    const scroll = (by: number): void => {
      const top = clamp(Math.min(this.#top, this.#lastTop) + by, 0, this.#lastTop);
      this.#top = top === this.#lastTop && by > 0 ? Infinity : top;
    };
    return [
      { keys: ["↑↓"], label: this.#lastTop > 0 && "scroll" },
      { keys: ["g/G"], label: this.#lastTop > 0 && "top/end" },
      ...movements(scroll, this.#page),
      { keys: ["escape", "q", "left"], label: "back", run: () => this.#app.close() },
    ];
  }
}
