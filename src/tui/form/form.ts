import { serveStatus } from "../../commands/client/control.ts";
import { ChangedOnDisk } from "../../config/edit/file.ts";
import type { HarnessEdit, Remark, VariableTable } from "../../config/edit/harness.ts";
import { isError } from "../../config/problem.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { isTimezone, localZone } from "../../schedule/zone.ts";
import { UserError } from "../../text/errors.ts";
import { oneLine } from "../../text/plain.ts";
import { plural } from "../../text/words.ts";
import type { App } from "../app.ts";
import { clamp } from "../cursor.ts";
import { keyName } from "../keys.ts";
import { fill, firstLines, indent, paint, rule, wrap } from "../layout.ts";
import type { Binding, Screen, Size } from "../screen.ts";
import { Draft } from "./draft.ts";
import { PASTE_END, PASTE_START } from "./field.ts";
import { isChanged, type Row } from "./rows.ts";
import { firingLines, inheritedLines, remarkLines, rowLines, withInherited } from "./view.ts";
import { writeAndApprove } from "./write.ts";

/** Checking loads the whole config, so it waits for a lull in the typing. */
const LULL_MS = 200;
const PAGE = 10;

/** Edits one harness, new or old. It closes itself, and calls `onSaved` with the harness's name if it wrote anything. */
export class Form implements Screen {
  readonly #app: App;
  readonly #onSaved: (name: string) => unknown;
  readonly #draft: Draft;
  /** The name of the row that has the focus. */
  #focus: string;
  #top = 0;
  #lull: ReturnType<typeof setTimeout> | undefined;
  /** Until the first save, a new harness shows no errors for the fields that are not filled in yet. */
  #hasTriedToSave = false;
  #serveZone: string | undefined;

  constructor(app: App, edit: HarnessEdit, onSaved: (name: string) => unknown) {
    this.#app = app;
    this.#onSaved = onSaved;
    this.#draft = new Draft(app.tui, edit);
    // A stray key should not rename anything.
    this.#focus = edit.key === null ? "name" : "harness";
    this.#focusFirstError();
    void app.attempt(() => this.#askForZone());
  }

  render({ width, height }: Size): string[] {
    const { key, file, written, isReadOnly } = this.#draft.edit;
    const remarks = this.#remarks();
    const isShown = (name: string | null): boolean => this.#draft.rows.some((row) => row.name === name);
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
    const step = (by: number): void => this.#step(by);
    return [
      { keys: ["ctrl+s"], label: "save", run: () => this.#save() },
      ...(field.bindings?.() ?? []),
      { keys: ["tab", "enter"], label: "next", run: () => step(1) },
      { keys: ["shift+tab"], label: "previous", run: () => step(-1) },
      { keys: ["down"], run: () => field.move?.("down") || step(1) },
      { keys: ["up"], run: () => field.move?.("up") || step(-1) },
      { keys: ["pageDown"], run: () => step(PAGE) },
      { keys: ["pageUp"], run: () => step(-PAGE) },
      { keys: ["escape", "ctrl+c"], label: "cancel", run: () => this.#cancel() },
    ];
  }

  type(data: string): void {
    const row = this.#row;
    if (row.kind === "new variable" && (keyName(data) === "=" || (data.startsWith(PASTE_START) && data.includes("="))))
      this.#beginValue(row, row.table, data);
    else row.field.type(data);
    if (row.isMistyped && isChanged(row)) row.initial = null;
    clearTimeout(this.#lull);
    this.#lull = setTimeout(() => this.#app.attempt(() => this.#draft.check()), LULL_MS);
  }

  get #row(): Row {
    const { rows } = this.#draft;
    return rows.find((row) => row.name === this.#focus) ?? (rows[0] as Row);
  }

  async #askForZone(): Promise<void> {
    const zone = (await serveStatus(this.#draft.edit.locations).catch(() => undefined))?.timezone;
    if (zone && zone !== localZone() && isTimezone(zone)) this.#serveZone = zone;
  }

  #moveTo(row: Row | undefined): void {
    if (!row) return;
    this.#row.field.leave?.();
    this.#focus = row.name;
  }

  #step(by: number): void {
    // Checked now, since the next row is the new prompt's only if the file just named is missing.
    if (/^prompt_\w*file$/.test(this.#focus) && isChanged(this.#row)) this.#draft.check();
    const { rows } = this.#draft;
    this.#moveTo(rows[clamp(rows.indexOf(this.#row) + by, 0, rows.length - 1)]);
  }

  /** At the `=` of `NAME=value`, typed or pasted, the rest goes to a row of its own, which hides a secret. */
  #beginValue(adder: Row, table: VariableTable, data: string): void {
    const text =
      adder.field.text() + (data.startsWith(PASTE_START) ? data.slice(PASTE_START.length, -PASTE_END.length) : "=");
    const lines = text.trim().split(/[\r\n]+/);
    // Several assignments, or one whose value has several lines.
    for (const assignment of lines.every((line) => /^\w+=/.test(line)) ? lines : [text]) {
      const [name = "", value] = assignment.split(/=(.*)/s);
      const row = this.#draft.variable(table, name.trim());
      this.#moveTo(row);
      if (value) row.field.type(PASTE_START + value + PASTE_END);
    }
  }

  /** The lines from the first in view on, scrolled so that the focus is within `height`. */
  #fields(remarks: Remark[], { width, height }: Size): string[] {
    const lines: string[] = [];
    const { rows } = this.#draft;
    const focused = this.#row;
    const inherited = this.#draft.trial.harness?.inherited ?? {};
    for (const [index, row] of rows.entries()) {
      const start = lines.length;
      if (row.group !== rows[index - 1]?.group) lines.push(...(index > 0 ? [""] : []), ` ${paint("bold", row.group)}`);
      const notes = (room: number): string[] => [
        ...remarkLines(
          remarks.filter((remark) => remark.key === row.name),
          room,
        ),
        ...(row.name === "schedule" ? firingLines(this.#draft.trial.harness, Date.now(), this.#serveZone) : []),
        ...inheritedLines(row, rows, inherited, room),
      ];
      lines.push(...rowLines(withInherited(row, inherited), row === focused, notes, width));
      if (row === focused) this.#top = Math.min(Math.max(this.#top, lines.length + 1 - height), start);
    }
    this.#top = clamp(this.#top, 0, lines.length - height);
    return lines.slice(this.#top);
  }

  #remarks(): Remark[] {
    const isDue = ({ key }: Remark): boolean => this.#draft.rows.some((row) => row.name === key && isChanged(row));
    return this.#draft.trial.remarks.filter(
      (remark) => this.#draft.edit.key !== null || this.#hasTriedToSave || isDue(remark),
    );
  }

  #focusFirstError(): void {
    const errors = this.#remarks().filter(isError);
    this.#moveTo(this.#draft.rows.find((row) => errors.some((error) => error.key === row.name)));
  }

  async #save(): Promise<void> {
    const draft = this.#draft;
    if (draft.edit.key !== null && !draft.isChanged) return this.#app.close();
    clearTimeout(this.#lull);
    this.#hasTriedToSave = true;
    draft.check();
    this.#focusFirstError();
    const errors = draft.trial.remarks.filter(isError).length;
    if (errors > 0) throw new UserError(`Not saved: ${plural(errors, "error")} to mend, marked ✗.`);
    try {
      draft.edit.save(draft.trial, writeAndApprove(draft.edit.locations));
    } catch (error) {
      if (!(error instanceof ChangedOnDisk)) throw error;
      draft.rebase();
      throw new UserError(`${error.message}. This is the new version with your changes; ctrl+s saves it.`);
    }
    this.#app.close();
    await this.#onSaved(draft.trial.harness?.name ?? "");
  }

  #cancel(): void {
    if (this.#draft.isChanged) this.#app.confirm("Discard your changes?", () => this.#app.close());
    else this.#app.close();
  }
}
