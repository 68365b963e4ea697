/**
 * A to-do list as people write it. It goes by indentation, since a Markdown parser would silently split or drop items that
 * are indented too little or too much.
 */
import { stripVTControlCharacters } from "node:util";
import { UsageError } from "../text/errors.ts";

const FRONT_MATTER = /^---\n\w+:[\s\S]*?\n---\n/;
const MARKER = /^(?:[-*+•–]|\d+[.)])(?:\s+|$)|^[-*+]?(?=\[[\sxX]?\]\s)/;
const HEADING_OR_RULE = /^(#+(\s|$)|([-*_=]\s*){3,}$)/;
const FENCE = /^(`{3,}(?!.*`)|~{3,}(?!.*~))/;
const BOX = /^\[([\sxX-]?)\](?:\s+|$)/;
const STRUCK_OUT = /^~~[^\n]+~~\s*(\n|$)/;

/** Each top-level item that is not ticked or struck out, with the lines that belong to it. */
export function openItems(list: string): string[] {
  const lines = stripVTControlCharacters(list).replace(/\r\n?/g, "\n").replace(FRONT_MATTER, "").split("\n");
  return itemsIn(lines).flatMap(([first = "", ...rest]) => {
    const margin = marginOf(rest.find((line) => line.trim()) ?? "");
    const [box = "", mark = ""] = BOX.exec(first) ?? [];
    const below = rest.map((line) => (line.startsWith(margin) ? line.slice(margin.length) : line));
    const text = [first.slice(box.length), ...below].join("\n").trim();
    return mark.trim() === "" && text !== "" && !STRUCK_OUT.test(text) ? [text] : [];
  });
}

const marginOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);

/** The lines of each top-level item, the first without its marker. */
function itemsIn(lines: string[]): string[][] {
  const items: string[][] = [];
  let item: { indent: number; lines: string[] } | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    const text = line.trim();
    const indent = marginOf(line).replaceAll("\t", "    ").length;
    const fence = FENCE.exec(text)?.[0];
    if (fence || text.startsWith("<!--")) {
      const end = endOfBlock(lines, at, fence);
      if (fence) item?.lines.push(...lines.slice(at, end + 1));
      at = end;
    } else if (item && (text === "" || indent > item.indent + 1)) item.lines.push(line);
    else if (HEADING_OR_RULE.test(text)) item = undefined;
    else if (MARKER.test(text)) {
      item = { indent, lines: [text.replace(MARKER, "")] };
      items.push(item.lines);
    }
    // A long item may be wrapped with no indentation.
    else if (lines[at - 1]?.trim()) item?.lines.push(line);
    else item = undefined;
  }
  return items;
}

/** The last line of the code block that `fence` opens, or else of the comment. */
function endOfBlock(lines: string[], start: number, fence: string | undefined): number {
  for (let at = fence ? start + 1 : start; at < lines.length; at++)
    if (fence ? lines[at]?.trim().startsWith(fence) : lines[at]?.includes("-->")) return at;
  throw new UsageError(
    `the list has a ${fence ? "code block" : "comment"} with no end, so its items cannot be told apart`,
  );
}
