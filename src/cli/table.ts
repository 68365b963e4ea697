import { terminalWidth } from "../platform/terminal.ts";
import type { Tone } from "../text/paint.ts";
import { padTo, truncate, widthOf } from "../text/width.ts";
import { paint } from "./output.ts";

export interface Cell {
  text: string;
  tone?: Tone | null;
  /** The end that survives when the text is cut. */
  keep?: "start" | "end";
}

export interface Column<Row> {
  title: string;
  cell(row: Row): string | Cell;
  /** The column may be cut down to this to make the table fit. */
  least?: number;
  /** Left out, rather than have other columns cut for its sake. */
  optional?: boolean;
}

const GAP = 2;

/** Fits the terminal where it can. Off a terminal nothing is cut. */
export function table<Row>(columns: Column<Row>[], rows: Row[]): string[] {
  const header = columns.map(({ title }): Cell => ({ text: title, tone: "dim" }));
  const body = rows.map((row) =>
    columns.map(({ cell }) => cell(row)).map((each) => (typeof each === "string" ? { text: each } : each)),
  );
  const grid: Cell[][] = [header, ...body];
  const sizes = columns.map(({ least }, index) => ({
    least: least ?? Infinity,
    width: grid.reduce((widest, cells) => Math.max(widest, widthOf(cells[index]?.text ?? "")), 0),
  }));

  let excess = sizes.reduce((sum, size) => sum + size.width + GAP, -GAP) - (terminalWidth() ?? Infinity);
  const optional = sizes.filter((_, index) => columns[index]?.optional);
  if (
    optional.length > 0 &&
    excess > optional.reduce((slack, size) => slack + Math.max(0, size.width - size.least), 0)
  ) {
    return table(
      columns.filter((column) => !column.optional),
      rows,
    );
  }
  for (; excess > 0; excess--) {
    const slackest = (optional.length > 0 ? optional : sizes).reduce((a, b) =>
      b.width - b.least > a.width - a.least ? b : a,
    );
    if (slackest.width <= slackest.least) break;
    slackest.width--;
  }
  return grid.map((cells) =>
    cells
      .map(({ text, tone = null, keep }, index) => {
        const width = sizes[index]?.width ?? 0;
        return padTo(paint(tone, truncate(text, width, keep)), width);
      })
      .join(" ".repeat(GAP))
      .trimEnd(),
  );
}

/** Labels and values in two columns, leaving out the values that are empty. */
export function facts(pairs: [string, string | null | undefined | false][]): string[] {
  const given = pairs.filter(([, value]) => value);
  const width = Math.max(...given.map(([label]) => label.length)) + GAP;
  return given.map(
    ([label, value]) =>
      `${paint("dim", label.padEnd(width))}${String(value).replaceAll("\n", `\n${" ".repeat(width)}`)}`,
  );
}
