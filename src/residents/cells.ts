/** A terminal's cells as text and colours. */
import type { IBuffer, IBufferCell, IBufferLine, IUnicodeVersionProvider } from "@xterm/headless";
import type { Mask } from "../platform/mask.ts";
import { characterWidth, truncate } from "../text/width.ts";

const ATTRIBUTES = [
  [1, "isBold"],
  [2, "isDim"],
  [3, "isItalic"],
  [4, "isUnderline"],
  [5, "isBlink"],
  [7, "isInverse"],
  [8, "isInvisible"],
  [9, "isStrikethrough"],
] as const;

/** `base` is 30 for the text and 40 for its background. */
function colourCode(base: number, colour: number, isRgb: boolean): string {
  if (isRgb) return `${base + 8};2;${colour >> 16};${(colour >> 8) & 255};${colour & 255}`;
  return colour < 8 ? `${base + colour}` : colour < 16 ? `${base + 52 + colour}` : `${base + 8};5;${colour}`;
}

/** SGR parameters, each with a semicolon before it. */
function styleOf(cell: IBufferCell): string {
  if (cell.isAttributeDefault()) return "";
  let style = "";
  for (const [code, isOn] of ATTRIBUTES) if (cell[isOn]()) style += `;${code}`;
  if (!cell.isFgDefault()) style += `;${colourCode(30, cell.getFgColor(), cell.isFgRGB())}`;
  if (!cell.isBgDefault()) style += `;${colourCode(40, cell.getBgColor(), cell.isBgRGB())}`;
  return style;
}

/** The first `columns` of a line, less its trailing blanks. `cell` is scratch space. */
export function lineText(line: IBufferLine, columns: number, cell: IBufferCell): string {
  let text = "";
  let current = "";
  for (let column = 0; column < columns && line.getCell(column, cell); column++) {
    // The second half of a wide character has no width.
    if (cell.getWidth() === 0 || column + cell.getWidth() > columns) continue;
    const style = styleOf(cell);
    if (style !== current) text += `\x1b[0${style}m`;
    current = style;
    text += cell.getChars() || " ";
  }
  return current === "" ? text.trimEnd() : `${text}\x1b[0m`;
}

/** How many rows to look each way for the rest of a wrapped secret. */
const WRAP_REACH = 50;

/** A row without its colours and with secrets hidden, even one that wraps. Undefined when it shows none. */
export function maskedRow(buffer: IBuffer, row: number, columns: number, mask: Mask): string | undefined {
  const continues = (at: number): boolean => Math.abs(at - row) < WRAP_REACH && buffer.getLine(at)?.isWrapped === true;
  let first = row;
  while (first > 0 && continues(first)) first--;
  const rows: string[] = [];
  for (let at = first; at === first || continues(at); at++)
    rows.push(buffer.getLine(at)?.translateToString(true) ?? "");
  const text = rows.join("");
  const masked = mask(text);
  if (masked === text) return undefined;
  const start = rows.slice(0, row - first).join("").length;
  return truncate(masked.slice(start, start + (rows[row - first]?.length ?? 0)).toWellFormed(), columns);
}

const wcwidth = (codePoint: number): 0 | 1 | 2 =>
  codePoint < 0x300 ? 1 : (Math.min(2, characterWidth(String.fromCodePoint(codePoint))) as 0 | 1 | 2);

/** xterm's own tables are of Unicode 6, where an emoji is one column wide. Agents and terminals count two. */
export const CURRENT_WIDTHS: IUnicodeVersionProvider = {
  version: "current",
  wcwidth,
  // Bit 0 joins the character to the cell before; bits 1 and 2 are the cell's width.
  charProperties(codePoint, preceding) {
    const width = wcwidth(codePoint);
    const before = (preceding >> 1) & 3;
    return width === 0 && before > 0 ? (before << 1) | 1 : width << 1;
  },
};
