import type { TUI } from "@earendil-works/pi-tui";
import { choicesOf, entryOf, isList, isTypable } from "../../config/edit/entry.ts";
import type { HarnessEdit } from "../../config/edit/harness.ts";
import type { Key } from "../../config/fields.ts";
import { HARNESS_KEYS } from "../../config/keys.ts";
import { choiceField, type Field, lineField, linesField } from "./field.ts";

export interface Row {
  name: string;
  /** Undefined for the harness's name, which is not a key. */
  key: Key | undefined;
  group: string;
  help: string;
  /** What holds while it is empty. */
  unset: string;
  field: Field;
  /** Its text when the form was opened. As long as it has that, the key is not touched. */
  initial: string | null;
  /** Whether the written value is of the wrong type, as in `retries = "3"`. Typing the same text again mends that. */
  isMistyped?: boolean;
}

type Name = keyof typeof HARNESS_KEYS;

/** Only the order is decided here. A key that no group names is in the last. */
const GROUPS: Record<string, Name[]> = {
  What: ["harness", "prompt", "prompt_file", "command", "model", "description", "workdir", "auto_accept"],
  When: ["schedule", "timezone", "catch_up", "on_overlap"],
  Limits: ["timeout", "idle_timeout", "max_turns", "max_cost_usd", "daily_cost_usd"],
  Checks: ["precondition", "check", "retries", "retry_delay", "pause_after", "allow_denials"],
  Resident: ["args", "enabled", "restart", "restart_delay"],
  More: Object.keys(HARNESS_KEYS) as Name[],
};

export function formRows(tui: TUI, edit: HarnessEdit): Row[] {
  const rows = new Map<string, Row>();
  if (edit.key === null) {
    const help = "What the harness is called in lists and commands";
    rows.set("name", {
      name: "name",
      key: undefined,
      group: "What",
      help,
      unset: "",
      field: lineField(""),
      initial: "",
    });
  }
  for (const [group, names] of Object.entries(GROUPS)) {
    for (const name of names) {
      const key: Key = HARNESS_KEYS[name];
      if (rows.has(name) || !isTypable(key)) continue;
      const value = edit.written.get(name)?.value;
      const isMistyped = value !== undefined && key.type.read(value, "/") === undefined;
      const entry = entryOf(key, value);
      const choices = choicesOf(key);
      const unset = key.default === undefined ? "" : `default: ${key.default}`;
      const hasLines = name === "prompt" || entry.includes("\n");
      const field = choices ? choiceField(choices, entry, unset) : hasLines ? linesField(tui, entry) : lineField(entry);
      const help = isList(key) ? `${key.help}. Spaces separate words; quotes keep them together` : key.help;
      rows.set(name, { name, key, group, help, unset, field, initial: field.text(), isMistyped });
    }
  }
  return [...rows.values()];
}

export const isChanged = ({ field, initial }: Row): boolean => field.text() !== initial;
