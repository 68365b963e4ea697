/** Follows a page of the manual as its reader would. docs/contributing/testing.md says what each kind of block means. */
import { expect } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellWords } from "../../src/text/plain.ts";
import { HARNESS, ROOT } from "./programs.ts";
import { until } from "./wait.ts";

/** The reader's checkout, in which every command starts. */
export const APP = "src/app";

const BLOCK = /^(?:<!-- (?<note>[^\n]*) -->\n\n)?```(?<language>\w*)\n(?<text>.*?)^```$|^#+ (?<heading>[^\n]*)/gms;

/** The page's sections, each with its `heading` and `blocks`. */
function readSections(page) {
  const markdown = readFileSync(join(ROOT, page), "utf8");
  const sections = [];
  for (const { groups } of markdown.matchAll(BLOCK)) {
    if (groups.heading) sections.push({ heading: groups.heading, blocks: [] });
    else sections.at(-1).blocks.push(groups);
  }
  const fences = markdown.match(/```|~~~/g) ?? [];
  expect(sections.flatMap(({ blocks }) => blocks).length * 2, "each fence is of a block that is run").toBe(
    fences.length,
  );
  return sections;
}

const VARYING = [
  /\b\d{4}-\d\d-\d\d\b|\b\d\d:\d\d(:\d\d)?\b|\b\d\d-\d\d\b/g,
  /\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b/g,
  /\b(\d+(\.\d+)?(ms|[smhd]) ?)+\b(ago)?|\bnow\b|\bpid \d+/g,
  /\b[0-9a-f]{7,40}\b/g,
];

/** The lines, without the times, commits and spacing that differ from run to run. */
function steadyLines(text) {
  const steady = VARYING.reduce((rest, pattern) => rest.replace(pattern, " * "), text);
  return steady
    .split("\n")
    .map((line) => line.trim().replace(/\s+/g, " "))
    .filter(Boolean);
}

function matches(printed, shown) {
  const lines = steadyLines(shown).map((line) =>
    line === "…" ? "(.*\n)*" : `${line.split("…").map(RegExp.escape).join(".*")}\n`,
  );
  return new RegExp(`^${lines.join("")}$`).test(`${steadyLines(printed).join("\n")}\n`.trimStart());
}

/** A zone in which it is now noon. No example fires then, and no day's cap starts afresh. */
function zoneAtNoon() {
  const hoursWest = new Date().getUTCHours() - 12;
  return `Etc/GMT${hoursWest < 0 ? "" : "+"}${hoursWest}`;
}

/** What these print may have to wait for serve. They change nothing, so they can be asked again. */
const ONLY_LOOKS = /^harness (tasks|review|runs|list|logs|digest|spend|describe|triggers)\b/;

const SERVE = /^harness serve *(?:#.*)?$/m;

class Reader {
  #box;
  #tables = new Map();
  /** What the commands of the present section have printed. */
  printed = "";

  constructor(box) {
    this.#box = box;
    box.env.TZ = zoneAtNoon();
    // The guides are for an ordinary user, and `add` warns root.
    box.env.IS_SANDBOX = "1";
    box.script("harness", `exec ${shellWords(HARNESS)} "$@"`);
  }

  get #isServing() {
    return this.#box.has(`${this.#box.state}/serve.sock`);
  }

  async follow({ note = "", language, text }) {
    const [, otherTest] = /^tested in (.*)/.exec(note) ?? [];
    const [, file] = /^file: ~\/(.*)/.exec(note) ?? [];
    if (otherTest) expect(existsSync(join(ROOT, otherTest)), otherTest).toBe(true);
    else if (file) this.#box.write(file, text);
    else if (language === "toml") await this.#configure(text);
    else if (language === "sh") await this.#script(text);
    else if (language === "console") await this.#session(text);
    else throw new Error(`nothing runs this block:\n${text}`);
  }

  async #configure(toml) {
    this.#tables.set(toml.split("\n", 1)[0], toml);
    this.#box.config([...this.#tables.values()].join("\n"));
    expect((await this.#box.json([this.#isServing ? "reload" : "validate"])).problems, toml).toEqual([]);
    const [, address] = /_listen = "(127\.0\.0\.1:\d+)"/.exec(toml) ?? [];
    if (address) await until(`serve listens on ${address}`, () => fetch(`http://${address}/`));
  }

  async #shell(script) {
    const { code, stdout } = await this.#box.run(["-ec", `exec 2>&1\n${script}`], { program: ["/bin/sh"], cwd: APP });
    this.printed += stdout;
    return {
      code,
      printed: stdout.replaceAll(`${this.#box.home}/.tools/`, "").replaceAll(this.#box.home, "/home/you"),
    };
  }

  async #script(text) {
    for (const [index, part] of text.split(SERVE).entries()) {
      if (index > 0) await this.#box.serve([], { cwd: APP });
      const { code, printed } = await this.#shell(part);
      expect(code, part + printed).toBe(0);
    }
  }

  async #session(text) {
    const [before, ...exchanges] = text.split(/^\$ /m);
    expect(before).toBe("");
    for (const exchange of exchanges) {
      const [command, shown] = exchange.split(/\n(.*)/s);
      if (SERVE.test(command)) {
        await this.#script(command);
        continue;
      }
      let printed = "";
      const printsAsShown = async () => {
        ({ printed } = await this.#shell(command));
        return matches(printed, shown);
      };
      const complaint = () => `\`${command}\` prints\n${shown}\nIt printed\n${printed}`;
      if (this.#isServing && ONLY_LOOKS.test(command)) await until(complaint, printsAsShown);
      else expect(await printsAsShown(), complaint()).toBe(true);
    }
  }
}

/**
 * Runs every block of the page, in order. `after` has, by heading, a function to call when that section is done, with what
 * it printed. `swap` has what to put in place of the page's own addresses and programs.
 */
export async function followGuide(box, page, { after = {}, swap = {} } = {}) {
  const sections = readSections(page);
  expect(sections.map(({ heading }) => heading)).toEqual(expect.arrayContaining(Object.keys(after)));
  // Or an edit of the page would aim the test at a real address.
  for (const written of Object.keys(swap)) expect(readFileSync(join(ROOT, page), "utf8")).toContain(written);
  const reader = new Reader(box);
  for (const { heading, blocks } of sections) {
    reader.printed = "";
    for (const block of blocks) {
      const text = Object.entries(swap).reduce((rest, [from, to]) => rest.replaceAll(from, to), block.text);
      await reader.follow({ ...block, text });
    }
    await after[heading]?.(reader.printed);
  }
}
