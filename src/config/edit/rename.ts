/** A harness's name in a TOML text: where it is declared, and where it is mentioned. Every other byte stays. */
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

/** Has each profile that lists `old` list `name` in its place. */
export function renameMember(text: string, old: string, name: string): string {
  return besideBom(text, (body) => {
    const source = new Source(body);
    const mentions = source.pairs
      .filter(({ path }) => isSame(path.toSpliced(1, 1), ["profile", "harnesses"]))
      .flatMap(({ node: { value } }) => (value.type === "TOMLArray" ? value.elements : []))
      .filter((item) => item.type === "TOMLValue" && item.value === old);
    return source.replaceEach(mentions, (item) => spellValue(name, item));
  });
}
