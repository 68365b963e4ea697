import { literalOf } from "../../config/edit/entry.ts";
import { ChangedOnDisk } from "../../config/edit/file.ts";
import type { HarnessEdit, Remark, Trial } from "../../config/edit/harness.ts";
import type { Literal } from "../../config/edit/spelling.ts";
import { isError } from "../../config/problem.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { messageOf, UserError } from "../../text/errors.ts";
import { oneLine } from "../../text/plain.ts";
import { plural } from "../../text/words.ts";
import type { App } from "../app.ts";
import { clamp } from "../cursor.ts";
import { fill, firstLines, indent, paint, rule, wrap } from "../layout.ts";
import type { Binding, Screen, Size } from "../screen.ts";
import { formRows, isChanged, type Row } from "./rows.ts";
import { firingLines, remarkLines, rowLines } from "./view.ts";

/** Checking loads the whole config, so it waits for a lull in the typing. */
const LULL_MS = 200;
const PAGE = 10;

/** Edits one harness, new or old. It closes itself, and calls `onSaved` with the harness's name if it wrote anything. */
export class Form implements Screen {
  readonly #app: App;
  readonly #onSaved: (name: string) => unknown;
  #edit: HarnessEdit;
  #rows: Row[];
  #trial: Trial;
  #focus = 0;
  #top = 0;
  #lull: ReturnType<typeof setTimeout> | undefined;
  /** Until then, a new harness is not told off for what has yet to be filled in. */
  #hasTriedToSave = false;

  constructor(app: App, edit: HarnessEdit, onSaved: (name: string) => unknown) {
    this.#app = app;
    this.#edit = edit;
    this.#onSaved = onSaved;
    this.#rows = formRows(app.tui, edit);
    this.#trial = this.#check();
    this.#focusFirstError();
  }

  render({ width, height }: Size): string[] {
    const { key, file, written, isReadOnly } = this.#edit;
    const remarks = this.#remarks();
    const isShown = (name: string | null): boolean => this.#rows.some((row) => row.name === name);
    const general = remarks.filter((remark) => !isShown(remark.key));
    const kept = [...written.keys()].filter((name) => !isShown(name));
    const notes = [
      ...firstLines(remarkLines(general, width - 2), 4),
      ...fill(wrap(paint("dim", this.#row.help), width - 2), 2),
    ];
    const room = height - notes.length - 2;
    const fields = this.#fields(remarks, { width, height: room });
    const title = key === null ? "New harness" : `Edit ${oneLine(key)}`;
    return [
      rule(isReadOnly ? `${title} (read-only file)` : title, oneLine(abbreviateHome(file)), width),
      ...fill(fields, room),
      rule(
        fields.length > room ? "↓ more" : "",
        kept.length > 0 ? oneLine(`kept as written: ${kept.join(", ")}`) : "",
        width,
      ),
      ...indent(notes),
    ];
  }

  bindings(): Binding[] {
    const { field } = this.#row;
    const step = (by: number): void => {
      this.#focus = clamp(this.#focus + by, 0, this.#rows.length - 1);
    };
    return [
      { keys: ["ctrl+s"], label: "save", run: () => this.#save() },
      { keys: ["tab", "enter"], label: "next", run: () => step(1) },
      { keys: ["shift+tab"], label: "previous", run: () => step(-1) },
      { keys: ["down"], run: () => field.move?.("down") || step(1) },
      { keys: ["up"], run: () => field.move?.("up") || step(-1) },
      { keys: ["pageDown"], run: () => step(PAGE) },
      { keys: ["pageUp"], run: () => step(-PAGE) },
      ...(field.hint ? [field.hint] : []),
      { keys: ["escape", "ctrl+c"], label: "cancel", run: () => this.#cancel() },
    ];
  }

  type(data: string): void {
    const row = this.#row;
    row.field.type(data);
    if (row.isMistyped && isChanged(row)) row.initial = null;
    clearTimeout(this.#lull);
    const check = (): void => {
      this.#trial = this.#check();
    };
    this.#lull = setTimeout(() => this.#app.attempt(check), LULL_MS);
  }

  get #row(): Row {
    return this.#rows[this.#focus] as Row;
  }

  /** The lines from the first in view on, scrolled so that the focus is within `height`. */
  #fields(remarks: Remark[], { width, height }: Size): string[] {
    const lines: string[] = [];
    for (const [index, row] of this.#rows.entries()) {
      const start = lines.length;
      if (row.group !== this.#rows[index - 1]?.group)
        lines.push(...(index > 0 ? [""] : []), ` ${paint("bold", row.group)}`);
      const notes = (room: number): string[] => [
        ...remarkLines(
          remarks.filter((remark) => remark.key === row.name),
          room,
        ),
        ...(row.name === "schedule" ? firingLines(this.#trial.harness, Date.now()) : []),
      ];
      lines.push(...rowLines(row, index === this.#focus, notes, width));
      if (index === this.#focus) this.#top = Math.min(Math.max(this.#top, lines.length + 1 - height), start);
    }
    this.#top = clamp(this.#top, 0, lines.length - height);
    return lines.slice(this.#top);
  }

  #check(): Trial {
    const edit = this.#edit;
    const changes = new Map<string, Literal | undefined>();
    const slips: Remark[] = [];
    for (const { name, key, field } of this.#rows.filter(isChanged)) {
      try {
        if (key) changes.set(name, literalOf(key, field.text(), edit.written.get(name)?.value));
      } catch (error) {
        slips.push({ severity: "error", key: name, message: `${name} ${messageOf(error)}`, remedy: "" });
      }
    }
    const trial = edit.attempt(edit.key ?? this.#rows[0]?.field.text().trim() ?? "", changes);
    return { ...trial, remarks: [...slips, ...trial.remarks] };
  }

  #remarks(): Remark[] {
    const isDue = ({ key }: Remark): boolean => this.#rows.some((row) => row.name === key && isChanged(row));
    return this.#trial.remarks.filter((remark) => this.#edit.key !== null || this.#hasTriedToSave || isDue(remark));
  }

  #focusFirstError(): void {
    const errors = this.#remarks().filter(isError);
    const index = this.#rows.findIndex((row) => errors.some((error) => error.key === row.name));
    if (index >= 0) this.#focus = index;
  }

  async #save(): Promise<void> {
    if (this.#edit.key !== null && !this.#rows.some(isChanged)) return this.#app.close();
    clearTimeout(this.#lull);
    this.#hasTriedToSave = true;
    this.#trial = this.#check();
    this.#focusFirstError();
    const errors = this.#trial.remarks.filter(isError).length;
    if (errors > 0) throw new UserError(`Not saved: ${plural(errors, "error")} to mend, marked ✗.`);
    try {
      this.#edit.save(this.#trial);
    } catch (error) {
      if (!(error instanceof ChangedOnDisk)) throw error;
      this.#rebase();
      throw new UserError(`${error.message}. This is the new version with your changes; ctrl+s saves it.`);
    }
    this.#app.close();
    await this.#onSaved(this.#trial.harness?.name ?? "");
  }

  /** Takes the file as it is now, and keeps the fields that the user has changed. */
  #rebase(): void {
    this.#edit = this.#edit.reopened();
    this.#rows = formRows(this.#app.tui, this.#edit).map((fresh, index) => {
      const own = this.#rows[index];
      return own && isChanged(own)
        ? { ...fresh, field: own.field, initial: own.initial === null ? null : fresh.initial }
        : fresh;
    });
    this.#trial = this.#check();
  }

  #cancel(): void {
    if (this.#rows.some(isChanged)) this.#app.confirm("Discard your changes?", () => this.#app.close());
    else this.#app.close();
  }
}
