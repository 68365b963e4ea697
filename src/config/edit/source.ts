import { type AST, getStaticTOMLValue, parseTOML } from "toml-eslint-parser";

export type Path = readonly string[];

/** A `key = value`, wherever it stands. */
export interface Pair {
  node: AST.TOMLKeyValue;
  /** From the top of the file. */
  path: Path;
  /** How much of the path the table around it supplies. */
  depth: number;
}

type Enclosed = AST.TOMLArray | AST.TOMLInlineTable;

export const startsWith = (path: Path, prefix: Path): boolean => prefix.every((key, index) => path[index] === key);
export const isSame = (a: Path, b: Path): boolean => a.length === b.length && startsWith(a, b);

const BOM = "\ufeff";

/** Edits a text that may have a BOM, which the parser would refuse. */
export const besideBom = (text: string, edit: (body: string) => string): string =>
  text.startsWith(BOM) ? BOM + edit(text.slice(1)) : edit(text);

const itemsOf = (list: Enclosed): AST.TOMLNode[] => (list.type === "TOMLArray" ? list.elements : list.body);

/** A parsed TOML text, without a BOM. Each method returns the text after one edit, with every other byte in place. */
export class Source {
  readonly text: string;
  readonly pairs: Pair[] = [];
  readonly tables: { node: AST.TOMLTable; path: Path }[] = [];
  readonly #tokens: AST.Token[];

  constructor(text: string) {
    this.text = text;
    const program = parseTOML(text, { tomlVersion: "1.1" });
    this.#tokens = program.tokens;
    for (const node of program.body[0].body) {
      if (node.type === "TOMLKeyValue") this.#collect(node, []);
      else {
        const path = node.resolvedKey.map(String);
        this.tables.push({ node, path });
        for (const pair of node.body) this.#collect(pair, path);
      }
    }
  }

  replace({ range }: AST.TOMLNode, fresh: string): string {
    return this.#splice(range[0], range[1], fresh);
  }

  /** Replaces nodes that do not overlap, each with one line. */
  replaceEach<Node extends AST.TOMLNode>(nodes: Node[], freshFor: (node: Node) => string): string {
    return nodes
      .toSorted((a, b) => b.range[0] - a.range[0])
      .reduce((text, node) => text.slice(0, node.range[0]) + freshFor(node) + text.slice(node.range[1]), this.text);
  }

  /** Adds a line below a pair or a table's header, indented as that is. */
  addLineBelow({ range }: AST.TOMLNode, line: string): string {
    const end = this.#lineEnd(range[1]);
    return this.#splice(end, end, `\n${/^[ \t]*/.exec(this.#before(range[0]))?.[0]}${line}`);
  }

  /** Adds lines at the end, after a blank one. */
  append(lines: string): string {
    const gap = /(^|\n\r?\n)$/.test(this.text) ? "" : this.text.endsWith("\n") ? "\n" : "\n\n";
    return this.#splice(this.text.length, this.text.length, `${gap}${lines}\n`);
  }

  /** Adds an item between brackets or braces: on a line of its own, if its neighbour has one. */
  addItem(list: Enclosed, index: number, item: string): string {
    const items = itemsOf(list);
    const neighbour = items[index] ?? items.at(-1);
    if (!neighbour) return this.#splice(list.range[0] + 1, list.range[0] + 1, item);
    const [start, end] = neighbour.range;
    const indent = this.#before(start);
    const ownLine = indent.trim() === "";
    if (index < items.length) return this.#splice(start, start, `${item},${ownLine ? `\n${indent}` : " "}`);

    const comma = this.#commaAfter(neighbour);
    const lineEnd = this.#lineEnd(comma === undefined ? end : comma + 1);
    if (!ownLine || list.range[1] <= lineEnd) return this.#splice(end, end, `, ${item}`);
    if (comma !== undefined) return this.#splice(lineEnd, lineEnd, `\n${indent}${item},`);
    return this.#splice(end, lineEnd, `,${this.text.slice(end, lineEnd)}\n${indent}${item}`);
  }

  /** Removes a pair or an array's item, with its comma. A comment beside it stays. */
  remove(node: AST.TOMLKeyValue | AST.TOMLContentNode): string {
    const [start, end] = node.range;
    const { parent } = node;
    if (parent.type !== "TOMLArray" && parent.type !== "TOMLInlineTable") return this.#cut(start, end);
    const comma = this.#commaAfter(node);
    if (comma !== undefined) {
      const between = this.text.slice(end, comma);
      return between.trim() === "" ? this.#cut(start, comma + 1) : this.#splice(start, comma + 1, between);
    }
    const leading = /,[ \t]*$/.exec(this.#before(start))?.[0];
    return leading ? this.#splice(start - leading.length, end, "") : this.#cut(start, end);
  }

  /** Removes the lines from a table's header to its last pair, and the blank ones that would then be doubled. */
  removeTable({ range }: AST.TOMLTable): string {
    const above = this.text.slice(0, range[0] - this.#before(range[0]).length);
    const below = this.text.slice(this.#lineEnd(range[1])).replace(/^\r?\n/, "");
    if (below.trim() === "") return above.replace(/(?<=(?:^|[^\r\n])\r?\n)(\r?\n)+$/, "");
    return above + (/(^|\n\r?\n)$/.test(above) ? below.replace(/^(\r?\n)+/, "") : below);
  }

  #collect(node: AST.TOMLKeyValue, table: Path): void {
    const path = [...table, ...getStaticTOMLValue(node.key)];
    this.pairs.push({ node, path, depth: table.length });
    if (node.value.type === "TOMLInlineTable") for (const pair of node.value.body) this.#collect(pair, path);
  }

  /** What is added takes the line ends of the file's first line. */
  #splice(start: number, end: number, fresh: string): string {
    const lineEnd = /\r?\n/.exec(this.text)?.[0] ?? "\n";
    return this.text.slice(0, start) + fresh.replace(/\r?\n/g, lineEnd) + this.text.slice(end);
  }

  /** Cuts a stretch and the spaces after it, or its whole line if nothing else is there. */
  #cut(start: number, end: number): string {
    const before = this.#before(start);
    const after = this.text.slice(end, this.#lineEnd(end));
    if (`${before}${after}`.trim() !== "")
      return this.#splice(start, end + after.length - after.trimStart().length, "");
    return this.#splice(start - before.length, this.text.indexOf("\n", end) + 1 || this.text.length, "");
  }

  #commaAfter({ range }: AST.TOMLNode): number | undefined {
    const next = this.#tokens.find((token) => token.range[0] >= range[1]);
    return next?.value === "," ? next.range[0] : undefined;
  }

  /** The part of its line that comes before an offset. */
  #before(offset: number): string {
    return this.text.slice(this.text.lastIndexOf("\n", offset - 1) + 1, offset);
  }

  #lineEnd(offset: number): number {
    const newline = this.text.indexOf("\n", offset);
    return newline < 0 ? this.text.length : newline - Number(this.text[newline - 1] === "\r");
  }
}
