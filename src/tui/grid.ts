import type { Tone } from "../text/paint.ts";
import { truncate } from "../text/width.ts";
import { fit, paint } from "./layout.ts";

/** A stretch of uncoloured text, and how to show it. */
export interface Span {
  text: string;
  tone?: Tone | null;
  /** The end that survives when the text is cut. */
  keep?: "start" | "end";
}

export interface Column<Row> {
  title: string;
  cell(row: Row): Span | Span[];
  /** The width that it would like, and the one below which it is better left out. */
  most: number;
  least?: number;
  /** Of the columns that have one, the lowest is the first to go from a narrow window. */
  worth?: number;
}

const GAP = 2;
const MARGIN = 3;

/** A header and rows, of which one is marked. */
export function grid<Row>(columns: Column<Row>[], rows: Row[], selected: Row | undefined, width: number): string[] {
  const sized = size(columns, width - MARGIN);
  const line = (cell: (column: Column<Row>) => Span | Span[], isPainted: boolean): string =>
    sized
      .map(({ column, width }) => {
        const spans = [cell(column)].flat();
        const texts = spans.map(({ text, tone = null, keep }) =>
          paint(isPainted ? tone : null, cut(text, width, keep)),
        );
        return fit(texts.join(""), width);
      })
      .join(" ".repeat(GAP));
  return [
    `  ${paint(
      "dim",
      line(({ title }) => ({ text: title }), false),
    )}`,
    ...rows.map((row) => {
      const cells = line(({ cell }) => cell(row), row !== selected);
      return row === selected ? paint("inverse", fit(`› ${cells}`, width)) : `  ${cells}`;
    }),
  ];
}

/** What is kept by its end is a path, which reads better from a slash. */
function cut(text: string, width: number, keep: Span["keep"]): string {
  const kept = truncate(text, width, keep);
  return keep === "end" ? kept.replace(/^…[^/]*\//, "…/") : kept;
}

function size<Row>(columns: Column<Row>[], room: number): { column: Column<Row>; width: number }[] {
  const sized = columns.map((column) => {
    const width = Math.min(Math.max(column.most, column.title.length), room);
    return { column, width, least: Math.min(column.least ?? width, width) };
  });
  const excessOf = (key: "width" | "least"): number => sized.reduce((sum, each) => sum + each[key] + GAP, -GAP) - room;
  const [cheapest] = columns.filter(({ worth }) => worth).sort((a, b) => Number(a.worth) - Number(b.worth));
  if (cheapest && excessOf("least") > 0)
    return size(
      columns.filter((column) => column !== cheapest),
      room,
    );
  for (let excess = excessOf("width"); excess > 0; excess--) {
    const slackest = sized.reduce((a, b) => (b.width / b.least > a.width / a.least ? b : a));
    slackest.width = Math.max(1, slackest.width - 1);
  }
  return sized;
}
