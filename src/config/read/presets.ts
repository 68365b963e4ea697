import { type Entry, type Node, type Table, toPlain } from "../document.ts";
import { type Keys, readFields } from "../fields.ts";
import { FOREIGN_KEYS, HARNESS_KEYS } from "../keys.ts";
import type { Inherited } from "../model.ts";
import { addressOf, isError, limitedSuggestions, type Place, type Problem, type Report, reportTo } from "../problem.ts";
import { inherit, overlay } from "./inherit.ts";

/** Presets may extend each other this deep. */
const DEEPEST = 32;

/** The keys of some presets, put together. */
interface Layers {
  table: Table;
  /** The first error in any of them. */
  error: string | null;
}

export interface Extended extends Layers {
  inherited: Record<string, Inherited>;
}

/** The presets of one config: the main file with its drop-ins, or a project's file. */
export class Presets {
  readonly #problems: Problem[];
  readonly #declared = new Map<string, Entry>();
  readonly #resolved = new Map<string, Layers>();
  /** Where each key was written, and as what. A merged table is a new entry, so its members are here too. */
  readonly #origins = new Map<Entry, Inherited>();
  readonly #faulted = new Set<string>();
  readonly #suggest = limitedSuggestions();

  /** `tables` is the `[preset]` of each file. A preset's own mistakes are reported here, whether or not it is used. */
  constructor(tables: Table[], problems: Problem[]) {
    this.#problems = problems;
    for (const [name, entry] of tables.flatMap((table) => [...table])) {
      const earlier = this.#declared.get(name);
      if (!earlier) this.#declared.set(name, entry);
      else {
        const message = `preset "${name}" is declared twice; the first is at ${addressOf(earlier.keyPlace)}`;
        reportTo(problems).error(entry.keyPlace, message, "Rename or remove one of them.");
      }
    }
    for (const name of this.#declared.keys()) this.#resolve(name, []);
  }

  /** Whether a preset has a problem at this place, so that the harnesses that extend it need not repeat it. */
  hasReported = (place: Place): boolean => this.#faulted.size > 0 && this.#faulted.has(addressOf(place));

  /** A harness's table with what it inherits. */
  extend(own: Table, report: Report): Extended {
    if (!own.has("extends")) return { table: own, error: null, inherited: {} };
    const parents = this.#parentsOf(own, [], report);
    const table = inherit(parents.table, own);
    const entries = [...table].flatMap(([key, entry]): [string, Entry][] =>
      entry.value instanceof Map && key !== "fallback"
        ? [...entry.value].map(([inner, member]) => [`${key}.${inner}`, member])
        : [[key, entry]],
    );
    const inherited: Record<string, Inherited> = {};
    for (const [key, entry] of entries) {
      const origin = this.#origins.get(entry);
      if (origin) inherited[key] = origin;
    }
    return { table, error: parents.error, inherited };
  }

  /** `heirs` are the presets that are being resolved, and wait for this one. */
  #parentsOf(own: Table, heirs: string[], report: Report): Layers {
    const entry = own.get("extends");
    const layers: Layers = { table: new Map(), error: null };
    if (!entry) return layers;
    for (const name of HARNESS_KEYS.extends.type.read(entry.value, "/") ?? []) {
      if (heirs.includes(name)) {
        const cycle = [...heirs.slice(heirs.indexOf(name)), name].join(" → ");
        report.error(entry.place, `extends makes a cycle: ${cycle}`, "Take one of them out.");
      } else if (heirs.length >= DEEPEST) {
        report.error(entry.place, `presets extend each other more than ${DEEPEST} deep`, "Join some of them.");
      } else if (!this.#declared.has(name)) {
        const suggestion = this.#suggest(name, this.#declared.keys());
        const remedy = suggestion ?? `Declare [preset.${name}]. A project has only the presets of its own file.`;
        report.error(entry.place, `there is no preset "${name}"`, remedy);
      } else {
        const parent = this.#resolve(name, heirs);
        layers.table = layers.table.size === 0 ? parent.table : overlay(layers.table, parent.table);
        layers.error ??= parent.error;
      }
    }
    return layers;
  }

  #resolve(name: string, heirs: string[]): Layers {
    const known = this.#resolved.get(name);
    if (known) return known;
    const { value, keyPlace } = this.#declared.get(name) as Entry;
    const found: Problem[] = [];
    const report = reportTo(found);
    const own: Table = value instanceof Map ? value : new Map();
    if (own === value) checkKeys(HARNESS_KEYS, own, keyPlace, report);
    else report.error({ ...keyPlace, excerpt: null }, "a preset must be a table", "Put keys under [preset.NAME].");
    const parents = this.#parentsOf(own, [...heirs, name], report);

    for (const problem of found) {
      problem.message = `preset "${name}": ${problem.message}`;
      this.#faulted.add(addressOf(problem));
      this.#problems.push(problem);
    }
    this.#noteOrigins(name, own);
    const layers = { table: overlay(parents.table, own), error: found.find(isError)?.message ?? parents.error };
    this.#resolved.set(name, layers);
    return layers;
  }

  #noteOrigins(preset: string, own: Table): void {
    for (const [key, entry] of own) {
      const isShown = key !== "env" && Object.hasOwn(HARNESS_KEYS, key);
      for (const each of [entry, ...(entry.value instanceof Map ? entry.value.values() : [])])
        this.#origins.set(each, { preset, value: isShown ? toPlain(each.value) : null });
    }
  }
}

/** Unknown keys and wrong values, in the table and in those within it. How keys go together is judged in each heir. */
function checkKeys(keys: Keys, table: Table, place: Place, report: Report): void {
  readFields(keys, table, { place, report }, FOREIGN_KEYS.get(keys));
  for (const [name, entry] of table) {
    const inner = Object.hasOwn(keys, name) && keys[name]?.keys;
    const nodes: Node[] = Array.isArray(entry.value) ? entry.value : [entry];
    for (const { value, place } of nodes) if (inner && value instanceof Map) checkKeys(inner, value, place, report);
  }
}
