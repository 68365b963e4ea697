/** The top level of a config file: which tables it may have, and whether it is ours at all. */
import { nearest } from "../../text/suggest.ts";
import type { Entry, Table } from "../document.ts";
import type { Key, TableContext } from "../fields.ts";
import { FOREIGN } from "../foreign-keys.ts";
import { HARNESS_KEYS, PROMPT_KEYS, RESERVED_TABLES, TOP_KEYS } from "../keys.ts";
import type { Report } from "../problem.ts";

const asTable = (entry: Entry | undefined): Table | undefined =>
  entry?.value instanceof Map ? entry.value : undefined;

/** The file's top level with bare `[NAME]` tables moved under `harness`, less the tables that do not belong in it. */
export function inDialect(root: Table, allowed: string[], { place, report }: TableContext): Table {
  if (isForeign(root)) {
    const keys = [...root.keys()].slice(0, 3).join(", ");
    report.error(
      place,
      `this looks like some other tool's harness.toml (it has ${keys})`,
      "Name Harness's own config with --config.",
    );
    return new Map();
  }
  const top: Table = new Map();
  const bare: Table = new Map();
  for (const [name, entry] of root) {
    if (isBareHarness(entry) && !RESERVED_TABLES.includes(name)) bare.set(name, entry);
    else if (Object.hasOwn(TOP_KEYS, name) && !allowed.includes(name)) misplaced(name, entry, report);
    else top.set(name, entry);
  }
  const named: Table = asTable(top.get("harness")) ?? new Map();
  const stray = named.get("harness") ?? named.get("command");
  if (stray && !asTable(stray)) {
    report.error(top.get("harness")?.keyPlace ?? place, "this harness has no name", "Write [harness.NAME].");
    for (const [name, entry] of named) if (!asTable(entry) || name === "env") named.delete(name);
  }
  for (const [name, entry] of bare) {
    if (named.has(name))
      report.error(entry.keyPlace, `"${name}" is declared as [${name}] and as [harness.${name}]`, "Keep one.");
    else named.set(name, entry);
  }
  if (!top.has("harness")) top.set("harness", { value: named, place, keyPlace: place });
  return top;
}

const isBareHarness = (entry: Entry): boolean => typeof asTable(entry)?.get("harness")?.value === "string";

function misplaced(name: string, entry: Entry, report: Report): void {
  if (name === "project") {
    report.error(
      entry.keyPlace,
      "[project] belongs in a project's harness.toml",
      "Remove it, or run harness in that folder without --config.",
    );
  } else {
    const remedy = "Move it to the main config, or name this file with --config.";
    report.error(entry.keyPlace, `[${name}] belongs in the main config only`, remedy);
  }
}

/** Several tools read a file of this name. Theirs have keys, but none that looks like a harness or a table of ours. */
function isForeign(root: Table): boolean {
  return root.size > 0 && ![...root].some(([name, entry]) => looksOurs(name, entry, root.size === 1));
}

const declaresHarness = (entry: Entry): boolean =>
  ["harness", ...PROMPT_KEYS, "command", "schedule"].some((key) => asTable(entry)?.has(key));

function looksOurs(name: string, entry: Entry, alone: boolean): boolean {
  const members = asTable(entry) ?? new Map<string, Entry>();
  if (declaresHarness(entry) || [...members.values()].some(declaresHarness)) return true;
  if (name === "harness") return members.size === 0 || [...members.values()].some(asTable);
  // Many tools have these.
  if (["project", "description", "extends"].includes(name)) return alone && members.size <= 1;
  if (Object.hasOwn(HARNESS_KEYS, name)) return true;

  const meant = nearest(name, Object.keys(TOP_KEYS)) as keyof typeof TOP_KEYS | undefined;
  if (!meant) return false;
  const { keys }: Key = TOP_KEYS[meant];
  const known = [...Object.keys(keys ?? {}), ...FOREIGN.server.ignored];
  return alone || !keys || members.size === 0 || [...members.keys()].some((key) => nearest(key, known));
}
