import { readDiff } from "../../commands/diff.ts";
import type { Locations } from "../../config/locations.ts";
import { messageOf } from "../../text/errors.ts";
import { DiffText } from "./diff-text.ts";

const MOST_KEPT = 4;

/** Runs' diffs, read in the background and one at a time, so that a key held down does not start a git for each row. */
export class Diffs {
  readonly #locations: Locations;
  readonly #onRead: () => void;
  readonly #read = new Map<number, DiffText | string>();
  #wanted: number[] = [];
  #isReading = false;

  constructor(locations: Locations, onRead: () => void) {
    this.#locations = locations;
    this.#onRead = onRead;
  }

  /** The run's diff, or why it cannot be read. Undefined while it is being read. */
  of(id: number): DiffText | string | undefined {
    return this.#read.get(id);
  }

  /** Queues the diffs of these runs, in order, in place of the earlier queue. */
  want(ids: number[]): void {
    this.#wanted = ids;
    void this.#readNext();
  }

  async #readNext(): Promise<void> {
    const id = this.#wanted.find((each) => !this.#read.has(each));
    if (this.#isReading || id === undefined) return;
    this.#isReading = true;
    const diff = await readDiff(this.#locations, id).then(
      ({ text, truncated }) => new DiffText(text, truncated),
      messageOf,
    );
    const unwanted = [...this.#read.keys()].find((each) => !this.#wanted.includes(each));
    if (this.#read.size >= MOST_KEPT && unwanted !== undefined) this.#read.delete(unwanted);
    this.#read.set(id, diff);
    this.#isReading = false;
    this.#onRead();
    return this.#readNext();
  }
}
