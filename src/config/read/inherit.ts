/** How the keys of presets and a harness's own become one table. Each entry keeps the place where it was written. */
import { type Table, toPlain } from "../document.ts";
import type { Key } from "../fields.ts";
import { HARNESS_KEYS, PROMPT_KEYS } from "../keys.ts";
import { kindIn, type Shape, shapeOf } from "./shape.ts";

/** Setting one key of a group replaces whichever of them was inherited. */
const ALTERNATIVES: (readonly string[])[] = [PROMPT_KEYS, ["command", "argv"]];

/** These keys are not inherited by a harness with another kind of agent. */
const OF_ONE_KIND = ["harness", "command", "argv", "executable", "model", "extra_args", "args"];

/** `over` on top of `base`. Tables merge, but only one level deep, so a loop's role is replaced whole. */
export function overlay(base: Table, over: Table): Table {
  const merged = new Map(base);
  const replaced = ALTERNATIVES.filter((group) => group.some((key) => over.has(key))).flat();
  const [before, after] = [kindIn(base), kindIn(over)];
  if (before !== undefined && after !== undefined && before !== after) replaced.push(...OF_ONE_KIND);
  for (const key of replaced) merged.delete(key);

  for (const [key, entry] of over) {
    const inherited = merged.get(key)?.value;
    const merges = key !== "fallback" && inherited instanceof Map && entry.value instanceof Map;
    merged.set(key, merges ? { ...entry, value: new Map([...inherited, ...(entry.value as Table)]) } : entry);
  }
  return merged;
}

/** A harness's own keys, with those of `inherited` that apply to it. */
export function inherit(inherited: Table, own: Table): Table {
  const table = overlay(inherited, own);
  const leaveOut = (keys: Iterable<string>): void => {
    for (const key of keys) if (!own.has(key)) table.delete(key);
  };
  if (kindIn(table) === "generic") leaveOut(PROMPT_KEYS);
  const shape = shapeOf(table);
  // A key may apply only because of another, which has to be left out first.
  leaveOut([...table.keys()].filter((key) => !meetsNeeds(key, shape)));
  leaveOut([...table.keys()].filter((key) => APPLIES.get(key)?.(table, shape) === false));
  return table;
}

function meetsNeeds(key: string, { meets }: Shape): boolean {
  const { needs }: Partial<Key> = Object.hasOwn(HARNESS_KEYS, key)
    ? HARNESS_KEYS[key as keyof typeof HARNESS_KEYS]
    : {};
  return needs === undefined || meets[needs];
}

type Test = (table: Table, shape: Shape) => boolean;

const impliesWorktree: Test = (table) =>
  table.has("loop") || table.has("issues") || table.get("pull_request")?.value === true;
const hasWorktree: Test = (table, shape) => table.get("worktree")?.value === true || impliesWorktree(table, shape);
const isAgent: Test = (_, { kind }) => kind !== "command";
const wordsOf = (table: Table): string => `${toPlain((table.get("argv") ?? table.get("command"))?.value ?? "")}`;
const maySpend: Test = (_, { meets }) => meets.prompt;

/** When an inherited key applies, beside its `needs`. A guard that an agent cannot honour stays, and is reported. */
const APPLIES = new Map<string, Test>(
  Object.entries({
    args: (table) => !table.has("argv"),
    auto_accept: isAgent,
    fallback: isAgent,
    model: (table, shape) => isAgent(table, shape) || /\{ *model\b/.test(wordsOf(table)),
    prompt_delivery: (table, shape) => !isAgent(table, shape) || table.get("prompt_delivery")?.value !== "file",
    timezone: (table) => table.has("schedule") || table.has("operating_hours"),
    catch_up: (table) => table.has("schedule"),
    enabled: (table) => !table.has("schedule"),
    max_queued: (_, { hasSource }) => hasSource,
    restart: (table, { meets }) =>
      meets.resident || !/^(always|unless-stopped)$/.test(`${table.get("restart")?.value}`),
    restart_delay: (table) => !table.has("retry_delay"),
    worktree: (table, shape) => !impliesWorktree(table, shape),
    pull_request: (table) => !table.has("issues"),
    worktree_base: hasWorktree,
    worktree_setup: hasWorktree,
    max_unreviewed: hasWorktree,
    proof: hasWorktree,
    test_paths: (table, shape) =>
      hasWorktree(table, shape) && table.has("check") && table.get("proof")?.value !== false,
    allow_flags: hasWorktree,
    max_parallel: (table, shape) =>
      table.get("memory")?.value !== true && (table.has("runs_on") || hasWorktree(table, shape)),
    max_cost_usd: maySpend,
    daily_cost_usd: maySpend,
    weekly_cost_usd: maySpend,
    monthly_cost_usd: maySpend,
  } satisfies Partial<Record<keyof typeof HARNESS_KEYS, Test>>),
);
