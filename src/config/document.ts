import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import type { Json } from "../agents/adapter.ts";
import { type Place, type Report, topOf } from "./problem.ts";

export const DEEPEST_NESTING = 32;

export type Value = string | number | boolean | Date | Node[] | Table;
/** A Map, since a key may be called `__proto__`. */
export type Table = Map<string, Entry>;

export interface Node {
  value: Value;
  place: Place;
}

export interface Entry extends Node {
  keyPlace: Place;
}

class TooDeep extends Error {}

/** A line that gives `env` or a webhook's `url` a value is never shown, whichever key on it is at fault. */
const SETS_SECRET = /(?:^|[{,.])\s*["']?(?:env\w*(?<!_file)|url)["']?\s*[=.:]/;

/** A TOML text as a tree that knows where each key and value stands. Undefined, after a report, when it is not TOML. */
export function parseDocument(file: string, text: string, report: Report): Table | undefined {
  const lines = text.split("\n");
  try {
    return new TreeBuilder(file, lines).build(parseTOML(text, { tomlVersion: "1.1" }));
  } catch (error) {
    if (error instanceof ParseError) {
      const excerpt = lines[error.lineNumber - 1] ?? "";
      const place = { file, line: error.lineNumber, column: error.column + 1, width: 1, excerpt };
      const mayBeSecret = SETS_SECRET.test(excerpt) || isAmongVariables(lines, error.lineNumber);
      report.error(
        mayBeSecret ? { ...place, excerpt: null } : place,
        `not valid TOML: ${error.message}`,
        remedyFor(error, excerpt),
      );
    } else if (error instanceof TooDeep || error instanceof RangeError) {
      report.error(topOf(file), `values nest more than ${DEEPEST_NESTING} deep`, "Flatten them.");
    } else throw error;
    return undefined;
  }
}

/** Whether the line, or a table or brace opened above it, is about `env`. With no tree to ask, this errs toward yes. */
function isAmongVariables(lines: string[], line: number): boolean {
  const upTo = lines.slice(0, line);
  const header = upTo.findLastIndex((each) => each.trimStart().startsWith("["));
  const section = upTo.slice(Math.max(0, header));
  return (
    /\benv\b/.test(`${section[0]} ${section.at(-1)}`) || /\benv\s*=\s*\{[^}]*$/.test(section.slice(0, -1).join("\n"))
  );
}

function remedyFor(error: ParseError, line: string): string {
  if (/[“”‘’]/.test(line)) return 'Replace the curly quotes with straight ones (").';
  if (line.includes("\r")) return "Save the file with LF or CRLF line ends.";
  if (line.startsWith("```")) return "Remove the Markdown fence around the config.";
  if (/\u00a0/.test(line)) return "Replace the non-breaking space with an ordinary one.";
  if (/multiple times|redefine/i.test(error.message)) return "Keep one of the two definitions.";
  if (/escape/i.test(error.message)) return "Double the backslash, or put the text in 'single quotes'.";
  if (/unterminated string/i.test(error.message)) return 'Close the quote. Text of several lines goes between """.';
  if (/^\s*[\w.-]+\s*:/.test(line)) return "Write key = value.";
  if (/=\s*[^\s"'[{]/.test(line)) return 'Put text in quotes, as in key = "text". Booleans are true and false.';
  return "Check the quotes, commas and brackets here.";
}

class TreeBuilder {
  readonly #file: string;
  readonly #lines: string[];
  readonly #excerpts: (string | null)[];

  constructor(file: string, lines: string[]) {
    this.#file = file;
    this.#lines = lines;
    this.#excerpts = lines.map((line) => (SETS_SECRET.test(line) ? null : line));
  }

  build(program: AST.TOMLProgram): Table {
    const root: Table = new Map();
    for (const item of program.body[0].body) {
      if (item.type === "TOMLKeyValue") this.#assign(root, item, 0);
      else {
        const table = this.#descend(root, item.resolvedKey, this.#place(item.key));
        for (const pair of item.body) this.#assign(table, pair, 0);
      }
    }
    return root;
  }

  #place({ loc: { start, end } }: AST.TOMLNode): Place {
    const text = this.#lines[start.line - 1] ?? "";
    const width = (end.line === start.line ? end.column : text.length) - start.column;
    const excerpt = this.#excerpts[start.line - 1] ?? null;
    return { file: this.#file, line: start.line, column: start.column + 1, width, excerpt };
  }

  /** The table at a path, made as needed. A number in the path indexes an array of tables. */
  #descend(from: Table, path: (string | number)[], place: Place): Table {
    if (path.length > DEEPEST_NESTING) throw new TooDeep();
    let at: Value = from;
    for (const [index, step] of path.entries()) {
      const fresh: Entry = { value: typeof path[index + 1] === "number" ? [] : new Map(), place, keyPlace: place };
      if (at instanceof Map && !at.has(step as string)) at.set(step as string, fresh);
      if (Array.isArray(at)) at[step as number] ??= fresh;
      at = ((at instanceof Map ? at.get(step as string) : (at as Node[])[step as number]) as Node).value;
    }
    return at as Table;
  }

  #assign(table: Table, { key, value }: AST.TOMLKeyValue, depth: number): void {
    const path = getStaticTOMLValue(key);
    const keyPlace = this.#place(key);
    const name = path.pop() as string;
    this.#descend(table, path, keyPlace).set(name, { ...this.#node(value, depth + 1), keyPlace });
  }

  #node(node: AST.TOMLContentNode, depth: number): Node {
    if (depth > DEEPEST_NESTING) throw new TooDeep();
    const place = this.#place(node);
    if (node.type === "TOMLValue") return { value: node.value, place };
    if (node.type === "TOMLArray") return { value: node.elements.map((each) => this.#node(each, depth + 1)), place };
    const table: Table = new Map();
    for (const pair of node.body) this.#assign(table, pair, depth);
    return { value: table, place };
  }
}

/** The top-level strings of another program's TOML; undefined when it does not parse. */
export function topLevelStrings(text: string): Json | undefined {
  const table = parseDocument("", text, { error() {}, warning() {} });
  const strings = table && [...table].flatMap(([key, { value }]) => (typeof value === "string" ? [[key, value]] : []));
  return strings && Object.fromEntries(strings);
}
