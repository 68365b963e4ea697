/** A harness's name in a TOML text: where it is declared, and where it is mentioned. Every other byte stays. */
import type { AST } from "toml-eslint-parser";
import { besideBom, isSame, type Path, Source, startsWith } from "./source.ts";
import { spellKey, spellValue } from "./spelling.ts";

/** Gives the last key of `path` another name, in every header and dotted key that spells it. */
export function renameKey(text: string, path: Path, name: string): string {
  return besideBom(text, (body) => {
    const source = new Source(body);
    const headers = source.tables.map((table) => ({ ...table, depth: 0 }));
    const spellings = [...headers, ...source.pairs]
      .filter((each) => startsWith(each.path, path))
      .flatMap(({ node, depth }) => node.key.keys[path.length - 1 - depth] ?? []);
    return source.replaceEach(spellings, () => spellKey([name]));
  });
}

/** A profile's members, and the `after` of a harness or a preset. A variable or a parameter may be called `after` too. */
function namesHarnesses(path: Path): boolean {
  const [top = "", ...rest] = path;
  if (top === "profile") return isSame(rest.slice(1), ["harnesses"]);
  return isSame(rest, ["after"]) || (["harness", "preset"].includes(top) && isSame(rest.slice(1), ["after"]));
}

/** Has each key that names the harness `old` say `name` in its place. */
export function renameMentions(text: string, old: string, name: string): string {
  return besideBom(text, (body) => {
    const source = new Source(body);
    const mentions = source.pairs
      .filter(({ path }) => namesHarnesses(path))
      .flatMap(({ node: { value } }): AST.TOMLContentNode[] => (value.type === "TOMLArray" ? value.elements : [value]))
      .filter((item) => item.type === "TOMLValue" && item.value === old);
    return source.replaceEach(mentions, (item) => spellValue(name, item));
  });
}
