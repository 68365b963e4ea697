/** Rewrites the parts of docs/reference/ that stand between `<!-- generated: NAME -->` and `<!-- end -->`. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type CommandUnknownOpts, Help } from "@commander-js/extra-typings";
import { invocationOf } from "../src/agents/invocation.ts";
import { ADAPTERS } from "../src/agents/kinds.ts";
import { wholeProgram } from "../src/commands/program/program.ts";
import type { Key, Keys } from "../src/config/fields.ts";
import { AGENT_KEYS, HARNESS_KEYS, ROLE_KEYS, TOP_KEYS } from "../src/config/keys.ts";
import { loadMain } from "../src/config/read/load.ts";
import { REASONS } from "../src/model/reasons.ts";
import { ROUTES } from "../src/serve/api.ts";
import { collect } from "../src/serve/metrics/collect.ts";
import { Database } from "../src/store/database.ts";
import { Store } from "../src/store/store.ts";

const ROOT = join(import.meta.dirname, "..");
const read = (path: string): string => readFileSync(join(ROOT, path), "utf8");

const code = (text: string): string => (text ? `\`${text}\`` : "");
const codes = (names: readonly string[]): string => names.map(code).join(", ");
const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Help is plain text, in which Markdown would read `*`, `<` and their kin as markup. Backticks stay code. */
const escaped = (help: string): string =>
  help.replace(/`[^`]*`|[*<[$]/g, (found) => (found.length > 1 ? found : `\\${found}`));

/** Cells are not padded, so that a change to one row merges with a change to another. */
function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}

/** What a key takes: the type's own words, less the examples that an error message needs. */
function takes({ type }: Key): string {
  const { enum: choices } = (type.schema.items ?? type.schema) as { enum?: string[] };
  const offered = choices?.filter((choice) => type.expected.includes(`"${choice}"`));
  if (offered) return `${type.schema.items ? "any of" : "one of"} ${codes(offered)}`;
  const words = type.expected.replaceAll(" that is not blank", "").replace(/^a list, each item /, "a list, each ");
  return escaped(words.replace(/(,? such as|, with|:) .*/, "").replace("a list, each a string", "a list of strings"));
}

function keyTable(keys: [string, Key][]): string {
  const row = ([name, key]: [string, Key]): string[] => [
    code(name),
    takes(key),
    code(JSON.stringify(key.default) ?? ""),
    escaped(key.help),
  ];
  return table(["Key", "Takes", "Default", "Meaning"], keys.map(row));
}

const NEEDS = [
  [undefined, "Every harness"],
  ["oneshot", "Any one-shot"],
  ["prompt", "A one-shot with a prompt"],
  ["resident", "A resident"],
] as const;

function harnessTables(): string {
  const needing = (need: Key["needs"]) => Object.entries<Key>(HARNESS_KEYS).filter(([, key]) => key.needs === need);
  return [
    ...NEEDS.map(([need, title]) => `### ${title}\n\n${keyTable(needing(need))}`),
    "### Roles and fallbacks",
    `A \`fallback\` takes ${codes(Object.keys(AGENT_KEYS))}.`,
    `A loop's role takes ${codes(Object.keys(ROLE_KEYS))}.`,
  ].join("\n\n");
}

/** A section for each table under `keys`. Presets, `[tasks]`, roles and fallbacks share a harness's keys, and get none. */
function keySections(keys: Keys, path: string[] = []): string[] {
  return Object.entries(keys).flatMap(([name, key]) => {
    const inner = key.keys ?? key.each;
    if (!inner || ["preset", "tasks"].includes(name) || inner === ROLE_KEYS || inner === AGENT_KEYS) return [];
    const own = [...path, name, ...(key.each ? [name === "prices" ? '"MODEL"' : "NAME"] : [])];
    const body = inner === HARNESS_KEYS ? harnessTables() : keyTable(Object.entries(inner));
    return [`## \`[${own.join(".")}]\`\n\n${body}`, ...keySections(inner, own)];
  });
}

function verbRows(verb: CommandUnknownOpts, parent = ""): string[][] {
  const help = verb.createHelp();
  const operands = verb.registeredArguments.map((operand) => {
    const name = `${operand.name().toUpperCase()}${operand.variadic ? "…" : ""}`;
    return operand.required ? name : `[${name}]`;
  });
  const aliases = verb.aliases().length > 0 ? `. Also ${codes(verb.aliases())}` : "";
  const flags = help.visibleOptions(verb).filter((flag) => flag.long !== "--help");
  return [
    [code([parent + verb.name(), ...operands].join(" ")), "", capitalised(escaped(verb.description())) + aliases],
    ...flags.map((flag) => ["", code(flag.flags), capitalised(escaped(help.optionDescription(flag)))]),
    ...verb.commands.flatMap((inner) => verbRows(inner, `${verb.name()} `)),
  ];
}

async function verbs(): Promise<string> {
  const visible = new Help().visibleCommands(await wholeProgram());
  const groups = Map.groupBy(visible, (verb) => verb.helpGroup().replace(/:$/, ""));
  const rowsOf = (members: CommandUnknownOpts[]): string[][] => members.flatMap((verb) => verbRows(verb));
  return [...groups]
    .map(([group, members]) => `### ${group}\n\n${table(["Verb", "Flag", "Does"], rowsOf(members))}`)
    .join("\n\n");
}

function routes(): string {
  const commented = read("src/serve/api.ts").matchAll(/\/\*\*((?:(?!\*\/).)*)\*\/\s*(?:async )?"([A-Z]+ \/[^"]*)"/gs);
  const comments = new Map([...commented].map(([, comment, route]) => [route, comment]));
  const row = (route: string): string[] => {
    const comment = comments.get(route);
    if (!comment) throw new Error(`src/serve/api.ts: put a /** comment */ above "${route}", for the reference`);
    return [code(route), comment.replace(/\s*\n\s*\*?\s*/g, " ").trim()];
  };
  return table(["Route", "Does"], Object.keys(ROUTES).map(row));
}

function metrics(): string {
  const { settings } = loadMain({
    config: join(ROOT, "docs/example/harness.toml"),
    isExplicit: true,
    isDefault: false,
  });
  const snapshot = { store: new Store("/nowhere", Database.inMemory()), settings, now: 0 };
  const rows = collect(snapshot, []).map(({ name, type, help }) => [code(name), type, help]);
  return table(["Metric", "Type", "Meaning"], rows);
}

function reasons(): string {
  const names = Object.keys(REASONS) as (keyof typeof REASONS)[];
  return table(
    ["Consequence", "Reasons"],
    [
      ["Covered by `retries`", codes(names.filter((name) => REASONS[name].retried))],
      ["Not counted towards `pause_after`", codes(names.filter((name) => !REASONS[name].counted))],
      ["In a loop, fails only that tick", codes(names.filter((name) => !REASONS[name].endsLoop))],
    ],
  );
}

function abilities(): string {
  const rows = Object.entries(ADAPTERS).map(([kind, { turns, spend, systemPrompt, honours, resumes }]) => {
    const able = [systemPrompt, honours.includes("allowed_tools"), honours.includes("mcp_config"), resumes];
    return [code(kind), turns, spend, ...able.map((is) => (is ? "yes" : "no"))];
  });
  const header = ["`harness`", "`max_turns`", "Spend", "System prompt", "`allowed_tools`", "`mcp_config`", "Resumes"];
  return table(header, rows);
}

function argv(): string {
  const task = { cwd: "DIR", sideFolder: "SIDE", prompt: { text: "PROMPT" } };
  const nothingElse = { folder: "", env: {}, systemPrompt: null, maxCostUsd: null };
  const rows = Object.entries(ADAPTERS).map(([kind, { executable }]) => {
    const build = (autoAccept: boolean): string[] =>
      invocationOf({ kind, executable, extraArgs: [], autoAccept } as never, { ...task, ...nothingElse } as never).argv;
    const added = build(true).filter((word) => !build(false).includes(word));
    return [kind, build(false).join(" "), added.join(" ")].map(code);
  });
  return table(["`harness`", "Argv", "`auto_accept` adds"], rows);
}

/** Tests are not typed, so the type checker is not led into them. */
const fromTests = (path: string) => import(join(ROOT, "test", path));

async function verdicts(): Promise<string> {
  type Situation = { verdict: string; except?: Record<string, string> };
  const { SITUATIONS, CANNOT_HAPPEN } = await fromTests("agents/situations.ts");
  const shown = (ending = ""): string => (ending === CANNOT_HAPPEN ? ending : code(ending));
  const rows = Object.entries<Situation>(SITUATIONS).map(([name, { verdict, except = {} }]) => {
    const groups = [...Map.groupBy(Object.keys(except), (cli) => except[cli])];
    return [name, shown(verdict), groups.map(([ending, clis]) => `${clis.join(", ")}: ${shown(ending)}`).join("; ")];
  });
  return table(["Situation", "Ends as", "Except"], rows);
}

async function versions(): Promise<string> {
  const { PINS } = await fromTests("agents/support/install.ts");
  const rows = Object.entries<{ version: string }>(PINS).map(([cli, { version }]) => [cli, version]);
  return table(["CLI", "Version"], rows);
}

const keys = (): string => keySections(TOP_KEYS).join("\n\n");

/** The text of each page that has a generated part, as it should be, by its path. */
export async function currentPages(): Promise<Map<string, string>> {
  const makers = { keys, verbs, routes, metrics, reasons, abilities, argv, verdicts, versions };
  const paths = [...new Bun.Glob("docs/reference/*.md").scanSync(ROOT)];
  const pages = new Map<string, string>();
  for (const [name, make] of Object.entries(makers)) {
    const start = `<!-- generated: ${name} -->`;
    const path = paths.find((each) => read(each).includes(start));
    if (!path) throw new Error(`no page of docs/reference/ has ${start}`);
    const part = `${start}\n\n${await make()}\n\n<!-- end -->`;
    const page = pages.get(path) ?? read(path);
    pages.set(
      path,
      page.replace(new RegExp(`${start}.*?<!-- end -->`, "s"), () => part),
    );
  }
  return pages;
}

if (import.meta.main) for (const [path, text] of await currentPages()) writeFileSync(join(ROOT, path), text);
