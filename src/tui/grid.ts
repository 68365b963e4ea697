import { type Cell, COLUMN_GAP, type Flexibility, fitColumns } from "../text/table.ts";
import { truncate, widthOf } from "../text/width.ts";
import { fit, paint } from "./layout.ts";

export interface Column<Row> extends Flexibility {
  title: string;
  cell(row: Row): Cell | Cell[];
  /** What it takes to show every row's cell whole. */
  width: number;
}

/** A column's cell, with the width that it takes in any of `rows`, so that nothing shifts while they scroll. */
export function measured<Row>(rows: Row[], cell: (row: Row) => Cell): Pick<Column<Row>, "cell" | "width"> {
  return { cell, width: rows.reduce((widest, row) => Math.max(widest, widthOf(cell(row).text.slice(0, 60))), 0) };
}

/** The selection's mark on the left, and a space on the right. */
const MARGIN = 3;

/** A header and rows, of which one is marked. */
export function grid<Row>(columns: Column<Row>[], rows: Row[], selected: Row | undefined, width: number): string[] {
  const titled = columns.map((column) => ({ ...column, width: Math.max(column.width, column.title.length) }));
  const fitted = fitColumns(titled, width - MARGIN);
  const line = (cellOf: (column: Column<Row>) => Cell | Cell[], isPainted: boolean): string => {
    const cells = fitted.map((column) => {
      const parts = [cellOf(column)]
        .flat()
        .map(({ text, tone = null, keep }) => paint(isPainted ? tone : null, cut(text, column.width, keep)));
      return fit(parts.join(""), column.width);
    });
    return fit(cells.join(" ".repeat(COLUMN_GAP)), width - MARGIN);
  };
  const header = line(({ title }) => ({ text: title }), false);
  return [
    `  ${paint("dim", header)}`,
    ...rows.map((row) => {
      const cells = line(({ cell }) => cell(row), row !== selected);
      return row === selected ? paint("inverse", fit(`› ${cells}`, width)) : `  ${cells}`;
    }),
  ];
}

/** Only a path is cut at its start, and it reads better when what is left begins at a slash. */
function cut(text: string, width: number, keep: Cell["keep"]): string {
  const kept = truncate(text, width, keep);
  return keep === "end" ? kept.replace(/^…[^/]*\//, "…/") : kept;
}
