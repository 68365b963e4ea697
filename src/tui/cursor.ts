import type { Binding } from "./screen.ts";

/** The keys that move through any list or text. `move` is given a number of lines, and clamps it. */
export function movements(move: (by: number) => void, page: number): Binding[] {
  const steps: [string[], number][] = [
    [["down", "j", "ctrl+n"], 1],
    [["up", "k", "ctrl+p"], -1],
    [["pageDown", "ctrl+d", "space"], page],
    [["pageUp", "ctrl+u"], -page],
    [["end", "G"], Infinity],
    [["home", "g"], -Infinity],
  ];
  return steps.map(([keys, by]) => ({ keys, run: () => move(by) }));
}

export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(value, most));

/** A selection in a list that changes under it, and the stretch of the list that is in view. */
export class Cursor<Item> {
  items: Item[] = [];
  #index = 0;
  #top = 0;
  #page = 1;
  readonly #identity: (item: Item) => unknown;

  constructor(identity: (item: Item) => unknown) {
    this.#identity = identity;
  }

  get selected(): Item | undefined {
    return this.items[this.#index];
  }

  /** `3/12` */
  get position(): string {
    return `${Math.min(this.#index + 1, this.items.length)}/${this.items.length}`;
  }

  /** Replaces the items. The selection follows its item or, if the item has gone, keeps its index. */
  show(items: Item[], identity = this.selected && this.#identity(this.selected)): void {
    const found = items.findIndex((item) => this.#identity(item) === identity);
    this.items = items;
    this.#index = found < 0 ? clamp(this.#index, 0, items.length - 1) : found;
  }

  /** The items in view, scrolled no further than it takes to include the selection. */
  visible(rows: number): Item[] {
    this.#page = Math.max(1, rows);
    const top = clamp(this.#top, this.#index - this.#page + 1, this.#index);
    this.#top = clamp(top, 0, this.items.length - this.#page);
    return this.items.slice(this.#top, this.#top + this.#page);
  }

  bindings(): Binding[] {
    return movements((by) => {
      this.#index = clamp(this.#index + by, 0, this.items.length - 1);
    }, this.#page);
  }
}
