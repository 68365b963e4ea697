/** Edits to a TOML text that leave every byte alone but those of the values they are about. */
import type { AST } from "toml-eslint-parser";
import { besideBom, isSame, type Path, Source, startsWith } from "./source.ts";
import { type Literal, spellKey, spellValue } from "./spelling.ts";

/** New values by key. Undefined removes the key. */
export type Changes = ReadonlyMap<string, Literal | undefined>;

/**
 * Changes keys of the table at `path`, however it is written. A table that is not there yet goes at the end. With
 * `under`, the keys are those of a table inside that one, and new ones are written with dots, as in `env.NAME`.
 */
export function editTable(text: string, path: Path, changes: Changes, under: Path = []): string {
  return besideBom(text, (body) => {
    let edited = body;
    // Removals come last: a table of dotted keys is only there while it has one.
    for (const [key, value] of changes)
      if (value !== undefined) edited = set(new Source(edited), path, [...under, key], value);
    for (const [key, value] of changes) if (value === undefined) edited = removePath(edited, [...path, ...under, key]);
    return edited;
  });
}

/** Removes a key or a table, with all that is under it. */
export function removePath(text: string, path: Path): string {
  return besideBom(text, (body) => {
    const source = new Source(body);
    const table = source.tables.find((each) => startsWith(each.path, path));
    if (table) return removePath(source.removeTable(table.node), path);
    const pair = source.pairs.find((each) => startsWith(each.path, path));
    return pair ? removePath(source.remove(pair.node), path) : body;
  });
}

function set(source: Source, table: Path, key: Path, value: Literal): string {
  const path = [...table, ...key];
  const old = source.pairs.find((pair) => isSame(pair.path, path))?.node.value;
  if (!old) return add(source, table, (depth) => `${spellKey(path.slice(depth))} = ${spellValue(value)}`);
  if (old.type === "TOMLArray" && Array.isArray(value)) {
    const closer = stepToward(source, old, value);
    return closer === undefined ? source.text : set(new Source(closer), table, key, value);
  }
  return holds(old, value) ? source.text : source.replace(old, spellValue(value, old));
}

const holds = (node: AST.TOMLContentNode | undefined, value: Literal | undefined): boolean =>
  node?.type === "TOMLValue" && node.value === value;

/** Changes one item of a list, so that the other items keep their lines and comments. Undefined when none differs. */
function stepToward(source: Source, list: AST.TOMLArray, wanted: string[]): string | undefined {
  const { elements } = list;
  const differing = wanted.findIndex((item, index) => !holds(elements[index], item));
  const index = differing < 0 ? wanted.length : differing;
  const [old, item] = [elements[index], wanted[index]];
  if (item === undefined) return old && source.remove(old);
  if (!old) return source.addItem(list, index, spellValue(item, elements.at(-1)));

  const isWantedLater = wanted.slice(index).some((each) => holds(old, each));
  const standsLater = elements.slice(index).some((each) => holds(each, item));
  if (standsLater && (!isWantedLater || elements.length > wanted.length)) return source.remove(old);
  return isWantedLater
    ? source.addItem(list, index, spellValue(item, old))
    : source.replace(old, spellValue(item, old));
}

/** `pairAt` spells the new pair for a place that already supplies so many keys of its path. */
function add(source: Source, table: Path, pairAt: (depth: number) => string): string {
  const sibling = source.pairs.findLast(
    ({ path, depth }) => depth <= table.length && path.length > table.length && startsWith(path, table),
  );
  if (sibling && sibling.node.parent.type !== "TOMLInlineTable")
    return source.addLineBelow(sibling.node, pairAt(sibling.depth));

  const around = source.pairs.findLast(({ path }) => startsWith(table, path));
  const braces = around?.node.value;
  if (around && braces?.type === "TOMLInlineTable")
    return source.addItem(braces, braces.body.length, pairAt(around.path.length));

  const header = source.tables.find(({ path }) => isSame(path, table));
  if (header) return source.addLineBelow(header.node.key, pairAt(table.length));
  return source.append(`[${spellKey(table)}]\n${pairAt(table.length)}`);
}
