import type { TUI } from "@earendil-works/pi-tui";
import { parseEntry } from "../../config/edit/entry.ts";
import type { HarnessEdit, Remark, Trial, VariableTable } from "../../config/edit/harness.ts";
import type { Literal } from "../../config/edit/spelling.ts";
import { messageOf } from "../../text/errors.ts";
import { remarksOnRenaming } from "./rename.ts";
import { formRows, isChanged, newVariableRow, type Row, variableRow } from "./rows.ts";

/** What has been typed into a form, and what saving it would come to. */
export class Draft {
  edit: HarnessEdit;
  /** As of the last `check`. */
  trial: Trial;
  readonly #tui: TUI;
  #rows: Row[];

  constructor(tui: TUI, edit: HarnessEdit) {
    this.#tui = tui;
    this.edit = edit;
    this.#rows = formRows(tui, edit);
    this.trial = this.#attempt();
  }

  /** The rows to show. The row for a new prompt is there only while its file is missing, or it has text. */
  get rows(): Row[] {
    const { missingPrompt, harness } = this.trial;
    const isTemplate = Boolean(harness?.mode === "oneshot" && harness.prompt?.isTemplate);
    return this.#rows.filter(
      (row) => row.kind !== "new prompt" || (missingPrompt && row.isTemplate === isTemplate) || isChanged(row),
    );
  }

  get isChanged(): boolean {
    return this.#rows.some(isChanged);
  }

  check(): void {
    this.trial = this.#attempt();
  }

  /** The row of a variable, made if need be, even for a name that the check will refuse: its value is a secret too. */
  variable(table: VariableTable, name: string): Row {
    const known = this.#rows.find((row) => row.name === `${table}.${name}`);
    const row = known ?? variableRow(this.#tui, table, name);
    const adder = this.#rows.findIndex((each) => each.name === table);
    this.#rows.splice(adder, 1, ...(known ? [] : [row]), newVariableRow(table));
    return row;
  }

  /** Takes the file as it is now, and keeps the fields that the user has changed. */
  rebase(): void {
    const changed = new Map(this.#rows.filter(isChanged).map((row) => [row.name, row]));
    this.edit = this.edit.reopened();
    const fresh = formRows(this.#tui, this.edit);
    const added = [...changed.values()].filter((own) => !fresh.some((row) => row.name === own.name));
    this.#rows = fresh.flatMap((row) => {
      const own = changed.get(row.name);
      const merged = own ? { ...row, field: own.field, initial: own.initial === null ? null : row.initial } : row;
      const members = added.filter((each) => each.kind === "variable" && each.table === row.name);
      return [...members.map((each) => ({ ...each, initial: null })), merged];
    });
    this.check();
  }

  #attempt(): Trial {
    const { edit } = this;
    const keys = new Map<string, Literal | undefined>();
    const variables = { env: new Map<string, string | undefined>(), params: new Map<string, string | undefined>() };
    const slips: Remark[] = [];
    const slip = (key: string, message: string): number => slips.push({ severity: "error", key, message, remedy: "" });
    let name = edit.key ?? "";
    let newPrompt: string | undefined;

    for (const row of this.#rows.filter(isChanged)) {
      const text = row.field.text();
      if (row.kind === "name") name = text.trim();
      else if (row.kind === "new prompt") newPrompt = text;
      else if (row.kind === "variable") variables[row.table].set(row.label, row.field.isRemoved?.() ? undefined : text);
      else if (row.kind === "new variable") slip(row.name, "type = and then its value");
      else {
        try {
          keys.set(row.name, parseEntry(row.key, text, edit.written.get(row.name)?.value));
        } catch (error) {
          slip(row.name, `${row.name} ${messageOf(error)}`);
        }
      }
    }
    const trial = edit.attempt({ name, keys, ...variables, newPrompt });
    const renaming = edit.harness && name !== edit.key ? remarksOnRenaming(edit.locations, edit.harness) : [];
    return { ...trial, remarks: [...slips, ...trial.remarks, ...renaming] };
  }
}
