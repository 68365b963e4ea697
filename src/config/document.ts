import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import type { Json } from "../agents/adapter.ts";
import { MIB, readText } from "../platform/files.ts";
import { type Place, type Report, reportTo, topOf } from "./problem.ts";
import { isAmongVariables, setsSecret, syntaxRemedy } from "./source-lines.ts";

const DEEPEST_NESTING = 32;
/** Room for 10,000 harnesses. The parser takes a kilobyte of memory for each value, however short. */
const LARGEST_FILE = 2 * MIB;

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

/** Throws `FileError`. */
export function readConfigText(path: string): string {
  const remedy =
    "A long prompt goes in a prompt_file, and harnesses may go in the files of a [server] harness_d folder.";
  return readText(path, LARGEST_FILE, remedy);
}

/** A TOML text as a tree that knows where each key and value stands. Undefined, after a report, when it is not TOML. */
export function parseDocument(file: string, text: string, report: Report): Table | undefined {
  const lines = text.split("\n");
  try {
    return new TreeBuilder(file, lines).build(parseTOML(text, { tomlVersion: "1.1" }));
  } catch (error) {
    if (error instanceof ParseError) {
      const { lineNumber: line, column, message } = error;
      const source = lines[line - 1] ?? "";
      const excerpt = setsSecret(source) || isAmongVariables(lines, line) ? null : source;
      const place = { file, line, column: column + 1, width: 1, excerpt };
      report.error(place, `not valid TOML: ${message}`, syntaxRemedy(message, source));
    } else if (error instanceof TooDeep) {
      report.error(topOf(file), `values nest more than ${DEEPEST_NESTING} deep`, "Flatten them.");
    } else if (error instanceof RangeError) {
      // The parser overflows the stack on either, since it passes a string's characters as the arguments of one call.
      const message = `a value is too long for a config file, or values nest more than ${DEEPEST_NESTING} deep`;
      report.error(topOf(file), message, "A long prompt goes in a prompt_file.");
    } else throw error;
    return undefined;
  }
}

class TreeBuilder {
  readonly #file: string;
  readonly #lines: string[];
  readonly #excerpts: (string | null)[];

  constructor(file: string, lines: string[]) {
    this.#file = file;
    this.#lines = lines;
    this.#excerpts = lines.map((line) => (setsSecret(line) ? null : line));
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

/** A value without its places, as JSON would have it. */
export type Plain = string | number | boolean | Plain[] | { [key: string]: Plain };

export function toPlain(value: Value): Plain {
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, entry]) => [key, toPlain(entry.value)]));
  if (Array.isArray(value)) return value.map((node) => toPlain(node.value));
  return value instanceof Date ? value.toISOString() : value;
}

/** The reverse of `toPlain`, with everything at one place. */
export function tableFrom(plain: object, place: Place): Table {
  const convert = (each: unknown): Value => {
    if (Array.isArray(each)) return each.map((item) => ({ value: convert(item), place }));
    return typeof each === "object" && each !== null ? tableFrom(each, place) : (each as Value);
  };
  return new Map(Object.entries(plain).map(([key, each]) => [key, { value: convert(each), place, keyPlace: place }]));
}

/** Another program's TOML; undefined when it does not parse. */
export function parsePlainToml(text: string): Json | undefined {
  const table = parseDocument("", text, reportTo([]));
  return table && (toPlain(table) as Json);
}
