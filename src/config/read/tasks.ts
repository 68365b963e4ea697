/** The `[tasks]` table, and the harness that a task of `harness add` has from it. */
import { dirname } from "node:path";
import type { Added } from "../../model/input.ts";
import { projectOf } from "../chains.ts";
import { type Entry, type Plain, type Table, tableFrom, toPlain, type Value } from "../document.ts";
import type { Keys } from "../fields.ts";
import { HARNESS_KEYS, PROMPT_KEYS } from "../keys.ts";
import { BACKLOG_RESERVE, type OneShot, type Settings, type TasksTable } from "../model.ts";
import { isError, type Place, type Problem, reportTo, topOf } from "../problem.ts";
import * as is from "../value-types.ts";
import { FileChecks } from "./file-checks.ts";
import { type FileContext, readHarness } from "./harness.ts";
import { inherit, overlay } from "./inherit.ts";
import { Presets } from "./presets.ts";
import { SOURCE_KEYS } from "./shape.ts";

export type PlainKeys = Record<string, Plain>;

const DEFAULTS = { auto_accept: true, retries: 1 };

/** A task has its own text, repository and time, and one that fails says nothing about the next. */
// biome-ignore format: it reads by groups
const REFUSED_KEYS = [
  ...PROMPT_KEYS, "params", "workdir", "worktree",
  ...SOURCE_KEYS, "schedule", "catch_up", "enabled", "on_overlap", "pause_after", "stale_after",
];

const fixedKeys = (workdir: string): PlainKeys => ({
  prompt: "the task's text",
  workdir,
  worktree: true,
  pause_after: 0,
});

/** Reports what is wrong with the table, whatever the repository and the agent will be. */
export function readTasksTable(written: Table, place: Place, around: FileContext, problems: Problem[]): TasksTable {
  const found: Problem[] = [];
  const report = reportTo(found, "tasks");
  for (const key of REFUSED_KEYS.filter((each) => written.has(each))) {
    const remedy = "Remove it. If this table is a harness, rename it [harness.tasks].";
    report.error(written.get(key)?.keyPlace ?? place, `[tasks] is for \`harness add\`, and takes no ${key}`, remedy);
  }
  // Keys that the user did not write get line 0, so that problems with them can be left out below.
  const unwritten = { ...topOf(place.file), line: 0 };
  const fixed = tableFrom(fixedKeys("/REPOSITORY"), unwritten);
  const { table, error } = around.presets.extend(new Map([...written, ...fixed]), report);
  const own: Table = new Map([...table].filter(([key]) => key !== "extends" && !REFUSED_KEYS.includes(key)));
  const whole = inherit(tableFrom({ harness: "claude-code", ...DEFAULTS }, unwritten), new Map([...own, ...fixed]));
  const harness = readHarness("tasks", { value: whole, place, keyPlace: place }, around, found) as OneShot;
  const told = found.filter((problem) => problem.line > 0);
  problems.push(...told);
  return {
    keys: storable(HARNESS_KEYS, own),
    harness: { ...harness, error: error ?? told.find(isError)?.message ?? null },
  };
}

const PATH_TYPES: unknown[] = [is.path, is.paths, is.program];

/** The table as plain data that means the same from any folder, and has no secret's value. */
function storable(keys: Keys, table: Table): PlainKeys {
  const convert = (name: string, value: Value, { place }: Entry): Plain => {
    const key = Object.hasOwn(keys, name) ? keys[name] : undefined;
    if (key?.secret && value instanceof Map) return Object.fromEntries([...value.keys()].map((each) => [each, ""]));
    if (key?.keys && value instanceof Map) return storable(key.keys, value);
    if (key?.keys && Array.isArray(value))
      return value.map((node) => convert(name, node.value, { ...node, keyPlace: place }));
    const path = PATH_TYPES.includes(key?.type) && (key?.type.read(value, dirname(place.file)) as Plain | undefined);
    return path || toPlain(value);
  };
  return Object.fromEntries([...table].map(([name, entry]) => [name, convert(name, entry.value, entry)]));
}

/** The keys of a new task: what was `asked` for it, then the table's, then what was `found` in the repository. */
export function keysForTask(repository: string, found: PlainKeys, written: PlainKeys, asked: PlainKeys): PlainKeys {
  const table = (keys: PlainKeys): Table => tableFrom(keys, topOf("/"));
  const own = overlay(table(written), table({ ...asked, ...fixedKeys(repository) }));
  const { prompt, ...keys } = toPlain(inherit(table({ ...DEFAULTS, ...found }), own)) as PlainKeys;
  return keys;
}

/** Reads a task's keys as any harness's are read. The values of `env` are those that `table` has now. */
export function readAdded(
  name: string,
  { text, file, keys }: Added,
  { settings, table }: { settings: Settings; table: TasksTable | null | undefined },
  problems: Problem[] = [],
): OneShot {
  const place = topOf(file);
  const variables = Object.keys(keys.env ?? {}).map((each) => [each, table?.harness.env[each]] as const);
  const env = Object.fromEntries(variables.map(([each, value]) => [each, value ?? ""]));
  const value = tableFrom({ ...keys, env, prompt: "the task's text" }, place);
  const around: FileContext = {
    defaultWorkdir: dirname(file),
    project: projectOf(name) ?? null,
    settings,
    files: new FileChecks(),
    presets: new Presets([], []),
    afterPlaces: new Map(),
  };
  const harness = readHarness("tasks", { value, place, keyPlace: place }, around, problems) as OneShot;
  const [lost] = variables.find(([, each]) => each === undefined) ?? [];
  const error = lost && `it was added with env.${lost}, which the [tasks] of ${file} no longer gives`;
  return {
    ...harness,
    defaultReserve: BACKLOG_RESERVE,
    prompt: { kind: "inline", text },
    error: harness.error ?? error ?? null,
  };
}
