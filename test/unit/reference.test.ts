/** docs/config.md and docs/adapters.md against the declarations that they describe. */
import { afterAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { invocationOf } from "../../src/agents/invocation.ts";
import { ADAPTERS } from "../../src/agents/kinds.ts";
import { TOKENS } from "../../src/agents/template.ts";
import { AGENT_KEYS, ROLE_KEYS, TOP_KEYS } from "../../src/config/keys.ts";
import { isError } from "../../src/config/problem.ts";
import { loadMain } from "../../src/config/read/load.ts";
import { CANNOT_HAPPEN, SITUATIONS } from "../agents/situations.ts";
import { PINS } from "../agents/support/install.ts";
import { ROOT } from "../support/programs.ts";
import { Sandbox } from "../support/sandbox.ts";

const [CONFIG, ADAPTER_PAGE] = ["config", "adapters"].map((page) => readFileSync(`${ROOT}/docs/${page}.md`, "utf8"));
const box = new Sandbox();
afterAll(() => box.dispose());

const sectionOf = (page, heading) => page.split(/^## /m).find((section) => section.startsWith(`${heading}\n`)) ?? "";
const bare = (cell) => cell.trim().replaceAll("`", "");

/** The cells of each table row in the section, header rows aside. */
function rowsOf(page, heading) {
  const rows = sectionOf(page, heading).matchAll(/^\|(?! -)(.*)\|\n(?!\| -)/gm);
  return [...rows].map(([, row]) => row.split("|").map((cell) => cell.trim()));
}

/** Each table's header with its keys. Presets, roles and fallbacks, which share a harness's keys, are left out. */
function tablesUnder(keys, path = []) {
  return Object.entries(keys).flatMap(([name, key]) => {
    const inner = key.keys ?? key.each;
    const own = [...path, name, ...(key.each ? [name === "prices" ? '"MODEL"' : "NAME"] : [])];
    return inner && name !== "preset" && inner !== ROLE_KEYS && inner !== AGENT_KEYS
      ? [[`[${own.join(".")}]`, inner], ...tablesUnder(inner, own)]
      : [];
  });
}

test.each(tablesUnder(TOP_KEYS))("the reference has each key of %s once, with its default", (header, keys) => {
  const documented = rowsOf(CONFIG, `\`${header}\``).map(([name, initial]) => [
    bare(name),
    /^`(.*)`$/.exec(initial)?.[1],
  ]);
  const declared = Object.entries(keys).map(([name, key]) => [name, JSON.stringify(key.default)]);
  expect(documented.sort()).toEqual(declared.sort());
});

test("the reference files a harness's keys under what they require", () => {
  const under = (title) =>
    CONFIG.split(`### ${title}\n`)[1]
      .split("\n#")[0]
      .match(/(?<=^\| `)\w+/gm)
      .sort();
  const keys = Object.entries(TOP_KEYS.harness.each);
  const needing = (need) => keys.flatMap(([name, key]) => (key.needs === need ? name : [])).sort();
  expect(under("With a prompt")).toEqual(needing("prompt"));
  expect(under("Any one-shot")).toEqual(needing("oneshot"));
  expect(/^A role is a table[^.]*/m.exec(CONFIG)[0].match(/(?<=`)\w+(?=`)/g)).toEqual(Object.keys(ROLE_KEYS));
});

test("the adapters' table says what each declares", () => {
  const rows = rowsOf(ADAPTER_PAGE, "What each can honour").map((cells) => cells.map(bare));
  expect(rows.slice(0, -1)).toEqual(
    Object.entries(ADAPTERS).map(([kind, { turns, spend, systemPrompt, honours, resumes }]) => {
      const abilities = [systemPrompt, honours.includes("allowed_tools"), honours.includes("mcp_config"), resumes];
      return [kind, turns, spend, ...abilities.map((able) => (able ? "yes" : "no"))];
    }),
  );
});

test("the verdicts shown are those that the real CLIs are tested for", () => {
  const tested = Object.entries(SITUATIONS).map(([name, { verdict, except = {} }]) => {
    const groups = Object.entries(Object.groupBy(Object.keys(except), (cli) => except[cli]));
    const shown = (ending) => (ending === CANNOT_HAPPEN ? ending : `\`${ending}\``);
    return [name, shown(verdict), groups.map(([instead, clis]) => `${clis.join(", ")}: ${shown(instead)}`).join("; ")];
  });
  expect(tested.filter(([, , except]) => except.includes("success"))).toEqual([]);
  expect(rowsOf(ADAPTER_PAGE.replace(/^### /gm, "## "), "Verdicts")).toEqual(tested);
});

test("the argv shown is the argv built", () => {
  const task = {
    cwd: "DIR",
    folder: "",
    sideFolder: "SIDE",
    env: {},
    prompt: { text: "PROMPT" },
    systemPrompt: null,
    maxCostUsd: null,
  };
  const built = Object.entries(ADAPTERS).map(([kind, { executable }]) => {
    const argv = (autoAccept) => invocationOf({ kind, executable, extraArgs: [], autoAccept }, task).argv;
    return [
      kind,
      argv(false).join(" "),
      argv(true)
        .filter((word) => !argv(false).includes(word))
        .join(" "),
    ];
  });
  expect(rowsOf(ADAPTER_PAGE, "Argv").map((cells) => cells.slice(0, 3).map(bare))).toEqual(built);
});

test("the tokens and the CLI versions shown are the ones in use", () => {
  expect(rowsOf(ADAPTER_PAGE, "The `command` kind").map(([token]) => bare(token))).toEqual(
    TOKENS.map((name) => `{${name}}`),
  );
  const run = rowsOf(ADAPTER_PAGE, "Versions").flatMap(([cli, version]) => (version ? [[cli, version]] : []));
  expect(run).toEqual(Object.entries(PINS).map(([cli, { version }]) => [cli, version]));
});

test("the examples load", () => {
  const examples = [...(CONFIG + ADAPTER_PAGE).matchAll(/```toml\n(.*?)```/gs)].map(([, toml]) => toml);
  const toml = examples.join("\n").replaceAll("~", box.home);
  for (const [, path] of toml.matchAll(/prompt_file = "(.*)"/g)) box.write(path, "go");

  const { harnesses, problems } = loadMain({ config: box.write("harness.toml", toml), isExplicit: true });

  expect(problems.filter(isError)).toEqual([]);
  expect(harnesses).toHaveLength(examples.length);
});
