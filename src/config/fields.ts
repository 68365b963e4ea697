import { dirname } from "node:path";
import { cached } from "../text/cache.ts";
import { didYouMeanKey } from "../text/suggest.ts";
import { plural } from "../text/words.ts";
import type { Entry, Table } from "./document.ts";
import { type ForeignKeys, IGNORED_REMEDY } from "./foreign-keys.ts";
import { MAX_LISTED, type Place, type Report } from "./problem.ts";
import type { ValueType } from "./value-types.ts";

/** A config key, declared once for validation, the form, the schema and the reference. */
export interface Key<T = unknown> {
  type: ValueType<T>;
  /** As the user would write it. */
  default?: string | number | boolean;
  help: string;
  /** What a harness must be, or have, for the key to mean anything. */
  needs?: "prompt" | "oneshot" | "resident";
  /** Its source line is never shown. */
  secret?: boolean;
  /** The keys of the table that it holds, or of each table in it. */
  keys?: Keys;
  each?: Keys;
}

export type Keys = Record<string, Key>;

type Read<K extends Key> = Exclude<ReturnType<K["type"]["read"]>, undefined>;

export type Values<K extends Keys> = {
  [Name in keyof K]: K[Name] extends { default: unknown } ? Read<K[Name]> : Read<K[Name]> | undefined;
};

/** A table that has been read against its declaration. */
export interface Fields<K extends Keys> {
  /** A key that is absent or wrong has its default. */
  values: Values<K>;
  /** Whether the user wrote the key, rightly or not. */
  has(name: keyof K & string): boolean;
  /** Where the key's value stands, or the table when the key is absent. */
  at(name: keyof K & string): Place;
}

export interface TableContext {
  /** Where the table itself is declared. */
  place: Place;
  report: Report;
}

/** The names under which people try to write keys for all their harnesses. */
export const SOUNDS_SHARED = /^(defaults?|common|shared|globals?|base|templates?)$/i;
export const USE_A_PRESET = 'To share keys, put them in [preset.NAME], and give each harness extends = "NAME".';

/** Reads a table, reporting unknown keys and wrong values. A path starts from the file that its entry stands in. */
export function readFields<K extends Keys>(
  keys: K,
  table: Table | undefined,
  { place, report }: TableContext,
  { ignored, refused = {} }: ForeignKeys = { ignored: [] },
): Fields<K> {
  // A harness sets few of its many keys, so the defaults are looked up and not copied.
  const values: Record<string, unknown> = Object.create(cached(defaults, keys, readDefaults));
  const at = (name: string): Place => {
    const found = table?.get(name)?.place ?? place;
    return keys[name]?.secret ? { ...found, excerpt: null } : found;
  };

  const unknown: [string, Entry][] = [];
  for (const [name, entry] of table ?? []) {
    if (Object.hasOwn(keys, name)) {
      const { type } = keys[name] as Key;
      const value = type.read(entry.value, dirname(entry.place.file));
      if (value !== undefined) values[name] = value;
      else
        report.error(at(name), `${name} must be ${type.expected}`, type.remedy?.(entry.value) ?? "Change the value.");
    } else if (ignored.includes(name)) {
      report.warning(placeOfStray(name, entry), `${name} has no effect here`, IGNORED_REMEDY);
    } else if (Object.hasOwn(refused, name)) {
      report.error(placeOfStray(name, entry), `${name} is not supported`, refused[name] as string);
    } else unknown.push([name, entry]);
  }
  reportUnknown(unknown, keys, report);
  return { values: values as Values<K>, has: (name) => table?.has(name) ?? false, at };
}

function reportUnknown(unknown: [string, Entry][], keys: Keys, report: Report): void {
  for (const [name, entry] of unknown.slice(0, MAX_LISTED)) {
    const remedy = didYouMeanKey(name, Object.keys(keys)) ?? strayRemedy(name, entry);
    report.error(placeOfStray(name, entry), `unknown key "${name}"`, remedy);
  }
  const [, firstUnlisted] = unknown[MAX_LISTED] ?? [];
  if (!firstUnlisted) return;
  const message = `${plural(unknown.length - MAX_LISTED, "more unknown key")} in this table`;
  report.error({ ...firstUnlisted.keyPlace, excerpt: null }, message, "Remove them, or move them to their own table.");
}

/** A variable that strayed out of `env` is still a secret. */
function placeOfStray(name: string, { value, keyPlace }: Entry): Place {
  return value instanceof Map || /^[A-Z_\d]+$/.test(name) ? { ...keyPlace, excerpt: null } : keyPlace;
}

function strayRemedy(name: string, { value }: Entry): string {
  if (value instanceof Map && SOUNDS_SHARED.test(name)) return USE_A_PRESET;
  if (value instanceof Map && ["harness", "command", "prompt", "prompt_file"].some((key) => value.has(key))) {
    return `Declare a harness as [harness.${name}]. A name with a dot goes in quotes: [harness."a.b"].`;
  }
  return "Remove it, or move it to the table it belongs in.";
}

const defaults = new Map<Keys, Record<string, unknown>>();

function readDefaults(keys: Keys): Record<string, unknown> {
  const read = (key: Key): unknown => (key.default === undefined ? undefined : key.type.read(key.default, "/"));
  return Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, read(key)]));
}
