import { Input } from "@earendil-works/pi-tui";
import type { Outcome } from "../model/run.ts";
import type { Store } from "../store/store.ts";
import { cached } from "../text/cache.ts";
import { oneLine } from "../text/plain.ts";
import { sourcesInWords } from "../view/event-wording.ts";
import type { HarnessView } from "../view/harness-view.ts";
import { lastRealRun, promptOrCommand } from "../view/wording.ts";
import { Cursor } from "./cursor.ts";
import { type Column, grid } from "./grid.ts";
import { harnessColumns, harnessStateCell, STRIP_LENGTH, workdirOf } from "./harness-columns.ts";
import { paint, rule } from "./layout.ts";
import type { Binding, Size } from "./screen.ts";

/** The table of harnesses, with its selection and its filter. */
export class HarnessList {
  /** Whether keys go to the filter. */
  isTyping = false;
  /** The rows that were last drawn. */
  visible: HarnessView[] = [];
  readonly #cursor = new Cursor<HarnessView>((view) => view.name);
  readonly #filter = new Input({ prompt: "/ " });
  #all: HarnessView[] = [];
  #columns: Column<HarnessView>[] = [];

  get selected(): HarnessView | undefined {
    return this.#cursor.selected;
  }

  /** The lines needed to show every harness. */
  get height(): number {
    return this.#all.length + 2 + Number(this.isTyping);
  }

  show(views: HarnessView[], store: Store): void {
    // Only the rows that come into view cost a query.
    const strips = new Map<string, Outcome[]>();
    const readStrip = (harness: string): Outcome[] =>
      store.runs.list({ harness, limit: STRIP_LENGTH, withoutLines: true }).map((run) => run.outcome);
    this.#columns = harnessColumns(views, (harness) => cached(strips, harness, readStrip).toReversed());
    this.#all = views;
    this.#applyFilter();
  }

  select(name: string): void {
    if (!this.#cursor.items.some((view) => view.name === name)) this.#clearFilter();
    this.#cursor.show(this.#cursor.items, name);
  }

  render({ width, height }: Size): string[] {
    const filter = oneLine(this.#filter.getValue());
    const { selected, position } = this.#cursor;
    const field = this.isTyping ? this.#filter.render(width - 2).map((line) => `  ${line}`) : [];
    this.visible = this.#cursor.visible(height - 2 - field.length);
    return [
      rule(filter && !this.isTyping ? `Harnesses matching "${filter}"` : "Harnesses", position, width),
      ...field,
      ...(selected ? grid(this.#columns, this.visible, selected, width) : [paint("dim", "  Nothing matches.")]),
    ];
  }

  bindings(): Binding[] {
    const moves = this.#cursor.bindings();
    const isFiltered = this.isTyping || this.#filter.getValue() !== "";
    const clear: Binding = { keys: ["escape"], label: isFiltered && "clear filter", run: () => this.#clearFilter() };
    if (!this.isTyping) return [...moves, clear];
    const keep = (): void => {
      this.isTyping = false;
    };
    const arrows = moves.map(({ keys, run }) => ({ keys: keys.filter((key) => /^(up|down|page)/.test(key)), run }));
    return [...arrows, { keys: ["enter"], label: "keep filter", run: keep }, clear];
  }

  type(data: string): void {
    if (!this.isTyping) return;
    this.#filter.handleInput(data);
    this.#applyFilter();
  }

  #clearFilter(): void {
    this.isTyping = false;
    this.#filter.setValue("");
    this.#applyFilter();
  }

  #applyFilter(): void {
    const words = this.#filter.getValue().toLowerCase().match(/\S+/g);
    const matches = (view: HarnessView): boolean => {
      const { name, description, adapter } = view;
      const text = [
        name,
        harnessStateCell(view).text,
        workdirOf(view),
        promptOrCommand(view),
        description,
        adapter,
        sourcesInWords(view),
        lastRealRun(view)?.outcome,
      ].join(" ");
      return words?.every((word) => text.toLowerCase().includes(word)) ?? true;
    };
    this.#cursor.show(words ? this.#all.filter(matches) : this.#all);
  }
}
