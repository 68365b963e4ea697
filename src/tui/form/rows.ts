import type { TUI } from "@earendil-works/pi-tui";
import type { Value } from "../../config/document.ts";
import { choicesOf, hintFor, isTypable, valueAsEntry } from "../../config/edit/entry.ts";
import type { HarnessEdit, VariableTable } from "../../config/edit/harness.ts";
import type { Key } from "../../config/fields.ts";
import { HARNESS_KEYS } from "../../config/keys.ts";
import { choiceField, type Field, lineField, linesField, removable } from "./field.ts";
import { secretField } from "./secret-field.ts";

/** What a row's text becomes. */
type Subject =
  | { kind: "name" }
  | { kind: "key"; key: Key }
  | { kind: "variable"; table: VariableTable }
  /** The name of a variable to add. */
  | { kind: "new variable"; table: VariableTable }
  /** The contents of a prompt file that is missing. */
  | { kind: "new prompt"; isTemplate: boolean };

export type Row = Subject & {
  /** Unique in the form. A remark's `key` is its row's name. */
  name: string;
  label: string;
  group: string;
  help: string;
  /** What an empty field shows, such as the default. */
  unset: string;
  field: Field;
  /** The field's text when the form was opened. A key whose text is unchanged is not written. */
  initial: string | null;
  /** Whether the written value is of the wrong type, as in `retries = "3"`. Typing the same text again mends that. */
  isMistyped?: boolean;
};

type Name = keyof typeof HARNESS_KEYS;

/** Only the order is decided here. A key that no group names is in the last. */
const GROUPS: Record<string, Name[]> = {
  What: ["harness", "prompt", "prompt_file", "command", "model", "description", "workdir", "auto_accept", "extends"],
  When: ["schedule", "timezone", "catch_up", "on_overlap", "operating_hours"],
  Limits: [
    ...(["timeout", "idle_timeout", "max_turns", "max_tokens", "max_runs_per_day"] as const),
    ...(["max_cost_usd", "daily_cost_usd", "weekly_cost_usd", "monthly_cost_usd"] as const),
  ],
  Events: ["after", "watch", "triggers", "issues", "max_queued"],
  Input: ["params", "prompt_template", "prompt_template_file", "argv", "context", "memory"],
  Checks: ["precondition", "check", "on_success", "retries", "retry_delay", "pause_after", "allow_denials"],
  Branch: [
    "worktree",
    "pull_request",
    "worktree_base",
    "worktree_setup",
    "max_unreviewed",
    "proof",
    "test_paths",
    "allow_flags",
  ],
  Where: ["runs_on", "max_parallel"],
  Environment: ["env", "env_file", "outer_env_file", "unset_env", "plain_env"],
  Resident: ["args", "enabled", "restart", "restart_delay"],
  More: Object.keys(HARNESS_KEYS) as Name[],
};

export function formRows(tui: TUI, edit: HarnessEdit): Row[] {
  const rows = [nameRow(edit.key ?? "")];
  const placed = new Set<Name>();
  for (const [group, names] of Object.entries(GROUPS)) {
    for (const name of names.filter((each) => !placed.has(each))) {
      const value = edit.written.get(name)?.value;
      placed.add(name);
      if (name === "env" || name === "params") rows.push(...variableRows(tui, name, value));
      else if (isTypable(HARNESS_KEYS[name])) rows.push(keyRow(tui, name, group, value));
      if (name === "prompt_file" || name === "prompt_template_file") rows.push(newPromptRow(tui, name, group));
    }
  }
  return rows;
}

const rowOf = (name: string, group: string, help: string, field: Field): Omit<Row, "kind"> => ({
  ...{ name, label: name, group, help, field },
  unset: "",
  initial: field.text(),
});

const nameRow = (name: string): Row => ({
  ...rowOf("name", "What", "What the harness is called in lists and commands", lineField(name)),
  kind: "name",
});

function keyRow(tui: TUI, name: Name, group: string, value: Value | undefined): Row {
  const key: Key = HARNESS_KEYS[name];
  const isMistyped = value !== undefined && key.type.read(value, "/") === undefined;
  const entry = valueAsEntry(key, value);
  const choices = choicesOf(key);
  const usual = key.default === undefined ? "" : `default: ${key.default}`;
  const unset = Array.isArray(value) && value.length === 0 ? "an empty list" : usual;
  const hasLines = name === "prompt" || name === "prompt_template" || entry.includes("\n");
  const field = choices ? choiceField(choices, entry) : hasLines ? linesField(tui, entry) : lineField(entry);
  const hint = hintFor(key, value);
  const help = hint ? `${key.help}. ${hint}` : key.help;
  return { ...rowOf(name, group, help, field), kind: "key", key, unset, isMistyped };
}

const newPromptRow = (tui: TUI, key: Name, group: string): Row => ({
  ...rowOf(`new ${key}`, group, `Saving creates ${key}, and its folder, with this text`, linesField(tui, "")),
  kind: "new prompt",
  isTemplate: key === "prompt_template_file",
  label: "its text",
  unset: "type the prompt here to create the file",
});

const VARIABLE_TABLES = {
  env: {
    group: "Environment",
    adding: "Type a variable's name, then = and its value, which is not shown",
    example: "NAME=value",
    help: "A variable of env. Its value is kept in the config file, unencrypted",
    unset: "empty",
  },
  params: {
    group: "Input",
    adding: "Type a parameter's name, then = and its default. With no default it is required",
    example: "NAME=default",
    help: "A parameter's default, which --set replaces. With none it is required",
    unset: "required",
  },
} satisfies Record<VariableTable, Record<string, string>>;

/** None for a value that is not a table, which is left to an editor. */
function variableRows(tui: TUI, table: VariableTable, members: Value = new Map()): Row[] {
  if (!(members instanceof Map)) return [];
  return [...[...members].map(([name, { value }]) => variableRow(tui, table, name, value)), newVariableRow(table)];
}

export function newVariableRow(table: VariableTable): Row {
  const { group, adding, example } = VARIABLE_TABLES[table];
  return { ...rowOf(table, group, adding, lineField("")), kind: "new variable", table, unset: `add one as ${example}` };
}

/** `value` is undefined for a variable that is being added. */
export function variableRow(tui: TUI, table: VariableTable, name: string, value?: Value): Row {
  const { group, help, unset } = VARIABLE_TABLES[table];
  const written = value === undefined ? undefined : valueAsEntry(HARNESS_KEYS.description, value);
  const field = removable(table === "env" ? secretField(tui, written) : lineField(written ?? ""));
  return {
    ...rowOf(`${table}.${name}`, group, help, field),
    kind: "variable",
    table,
    label: name,
    unset,
    initial: value === undefined ? null : field.text(),
    isMistyped: value !== undefined && typeof value !== "string",
  };
}

export const isChanged = ({ field, initial }: Row): boolean => field.text() !== initial || Boolean(field.isRemoved?.());
