import { truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { wantsColour } from "../platform/terminal.ts";
import { colour, noColour, type Paint } from "../text/paint.ts";
import { padTo, truncate, widthOf } from "../text/width.ts";

export const isColourful = wantsColour(1);
export const paint: Paint = isColourful ? colour : noColour;

/** From this width on, a screen's panes stand side by side instead of one above the other. */
export const WIDE = 140;

export const DOT = paint("dim", " · ");

/** A line that may be coloured, cut or padded to exactly `width` columns. */
export const fit = (line: string, width: number): string =>
  padTo(widthOf(line) > width ? truncateToWidth(line, Math.max(0, width), "…") : line, width);

export const wrap = (text: string, width: number): string[] =>
  wrapTextWithAnsi(text.replaceAll("\t", "    "), Math.max(2, width));

export const indent = (lines: string[]): string[] => lines.map((line) => ` ${line}`);

/** Exactly `height` lines. */
export const fill = (lines: string[], height: number): string[] =>
  Array.from({ length: Math.max(0, height) }, (_, index) => lines[index] ?? "");

export const lastLines = (lines: string[], count: number): string[] => lines.slice(Math.max(0, lines.length - count));

/** At most `count` lines, of which the last says so if there were more. */
export function firstLines(lines: string[], count: number, more = "…"): string[] {
  return lines.length <= count ? lines : [...lines.slice(0, Math.max(0, count - 1)), paint("dim", more)];
}

/** One text at each end of a line. The left one gives way. */
export function spread(left: string, right: string, width: number): string {
  return `${fit(left, width - widthOf(right) - 2)} ${right}`;
}

/** `── title ───── note ──` */
export function rule(title: string, note: string, width: number): string {
  const right = note && ` ${truncate(note, Math.floor(width / 2))} `;
  const left = title && ` ${truncate(title, width - widthOf(right) - 6)} `;
  const line = "─".repeat(Math.max(0, width - widthOf(left) - widthOf(right) - 3));
  return paint("dim", "─") + paint("bold", left) + paint("dim", `${line}${right}──`);
}

/** Two panes that each begin with a rule. */
export function sideBySide(left: string[], leftWidth: number, right: string[], height: number): string[] {
  return fill(left, height).map(
    (line, row) => `${fit(line, leftWidth)}${paint("dim", row === 0 ? "┬" : "│")}${right[row] ?? ""}`,
  );
}
