import type { TUI } from "@earendil-works/pi-tui";
import type { Value } from "../../config/document.ts";
import { choicesOf, entryOf, isList, isTypable } from "../../config/edit/entry.ts";
import type { HarnessEdit } from "../../config/edit/harness.ts";
import type { Key } from "../../config/fields.ts";
import { HARNESS_KEYS } from "../../config/keys.ts";
import { choiceField, type Field, lineField, linesField } from "./field.ts";
import { secretField } from "./secret-field.ts";

/** What a row's text becomes. */
type Subject =
  | { kind: "name" }
  | { kind: "key"; key: Key }
  | { kind: "variable" }
  /** The name of a variable to add. */
  | { kind: "new variable" }
  /** The contents of a prompt file that is missing. */
  | { kind: "new prompt" };

export type Row = Subject & {
  /** No two rows have the same. Remarks find their row by it. */
  name: string;
  label: string;
  group: string;
  help: string;
  /** What holds while it is empty. */
  unset: string;
  field: Field;
  /** Its text when the form was opened. As long as it has that, the key is not touched. */
  initial: string | null;
  /** Whether the written value is of the wrong type, as in `retries = "3"`. Typing the same text again mends that. */
  isMistyped?: boolean;
};

type Name = keyof typeof HARNESS_KEYS;

/** Only the order is decided here. A key that no group names is in the last. */
const GROUPS: Record<string, Name[]> = {
  What: ["harness", "prompt", "prompt_file", "command", "model", "description", "workdir", "auto_accept"],
  When: ["schedule", "timezone", "catch_up", "on_overlap"],
  Limits: [
    ...(["timeout", "idle_timeout", "max_turns", "max_tokens", "max_runs_per_day"] as const),
    ...(["max_cost_usd", "daily_cost_usd", "weekly_cost_usd", "monthly_cost_usd"] as const),
  ],
  Checks: ["precondition", "check", "on_success", "retries", "retry_delay", "pause_after", "allow_denials"],
  Branch: ["worktree", "worktree_base", "worktree_setup", "max_unreviewed"],
  Environment: ["env", "env_file", "unset_env", "plain_env"],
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
      if (name === "env") rows.push(...envRows(tui, value));
      else if (isTypable(HARNESS_KEYS[name])) rows.push(keyRow(tui, name, group, value));
      if (name === "prompt_file") rows.push(newPromptRow(tui));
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
  const entry = entryOf(key, value);
  const choices = choicesOf(key);
  const usual = key.default === undefined ? "" : `default: ${key.default}`;
  const unset = Array.isArray(value) && value.length === 0 ? "an empty list" : usual;
  const hasLines = name === "prompt" || entry.includes("\n");
  const field = choices ? choiceField(choices, entry, unset) : hasLines ? linesField(tui, entry) : lineField(entry);
  const help = isList(key) ? `${key.help}. Spaces separate words; quotes keep them together` : key.help;
  return { ...rowOf(name, group, help, field), kind: "key", key, unset, isMistyped };
}

const newPromptRow = (tui: TUI): Row => ({
  ...rowOf("new prompt", "What", "Saving creates prompt_file, and its folder, with this text", linesField(tui, "")),
  kind: "new prompt",
  label: "its text",
  unset: "type the prompt here to create the file",
});

/** None for an `env` that is not a table, which is left to an editor. */
function envRows(tui: TUI, env: Value = new Map()): Row[] {
  if (!(env instanceof Map)) return [];
  return [...[...env].map(([name, { value }]) => variableRow(tui, name, value)), newVariableRow()];
}

export const newVariableRow = (): Row => ({
  ...rowOf("env", "Environment", "Type a variable's name, then = and its value, which is not shown", lineField("")),
  kind: "new variable",
  unset: "add one as NAME=value",
});

/** With no `value`, it is a new one. */
export function variableRow(tui: TUI, name: string, value?: Value): Row {
  const field = secretField(tui, value === undefined ? undefined : entryOf(HARNESS_KEYS.description, value));
  return {
    ...rowOf(
      `env.${name}`,
      "Environment",
      "A variable of env. Its value is kept in the config file, unencrypted",
      field,
    ),
    kind: "variable",
    label: name,
    unset: "empty",
    initial: value === undefined ? null : field.text(),
    isMistyped: value !== undefined && typeof value !== "string",
  };
}

export const isChanged = ({ field, initial }: Row): boolean => field.text() !== initial || Boolean(field.isRemoved?.());
