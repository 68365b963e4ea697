import { terminalWidth } from "../../platform/terminal.ts";
import { type Cell, COLUMN_GAP, type Flexibility, fitColumns } from "../../text/table.ts";
import { padTo, truncate, widthOf } from "../../text/width.ts";
import { paint } from "./output.ts";

export interface Column<Row> extends Flexibility {
  title: string;
  cell(row: Row): string | Cell;
}

/** Fits the terminal where it can. Off a terminal nothing is cut. `linesUnder` gives the notes on a row. */
export function table<Row>(columns: Column<Row>[], rows: Row[], linesUnder?: (row: Row) => string[]): string[] {
  const measured = columns.map((column) => {
    const body = rows.map((row) => column.cell(row)).map((each) => (typeof each === "string" ? { text: each } : each));
    const cells: Cell[] = [{ text: column.title, tone: "dim" }, ...body];
    return { ...column, cells, width: cells.reduce((widest, { text }) => Math.max(widest, widthOf(text)), 0) };
  });
  const drawn = fitColumns(measured, terminalWidth() ?? Infinity).map(({ cells, width }) =>
    cells.map(({ text, tone = null, keep }) => padTo(paint(tone, truncate(text, width, keep)), width)),
  );
  const [header = "", ...lines] = Array.from({ length: rows.length + 1 }, (_, line) =>
    drawn
      .map((column) => column[line])
      .join(" ".repeat(COLUMN_GAP))
      .trimEnd(),
  );
  return [header, ...rows.flatMap((row, index) => [lines[index] ?? "", ...(linesUnder?.(row) ?? [])])];
}

/** Labels and values in two columns, leaving out the values that are empty. */
export function facts(pairs: [string, string | null | undefined | false][]): string[] {
  const given = pairs.filter(([, value]) => value);
  const width = Math.max(...given.map(([label]) => label.length)) + COLUMN_GAP;
  return given.map(
    ([label, value]) =>
      `${paint("dim", label.padEnd(width))}${String(value).replaceAll("\n", `\n${" ".repeat(width)}`)}`,
  );
}
