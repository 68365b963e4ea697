/** How wide each column of a table is, for the verbs' listings and the dashboard alike. */
import type { Tone } from "./paint.ts";

export const COLUMN_GAP = 2;

/** A stretch of uncoloured text, and how to show it. */
export interface Cell {
  text: string;
  tone?: Tone | null;
  /** The end that survives when the text is cut. */
  keep?: "start" | "end";
}

/** How a column gives way when the table is too wide. With none of these, it is always shown whole. */
export interface Flexibility {
  /** It may be cut down to this. */
  minWidth?: number;
  /** It may be left out, when cutting is not enough. The lowest goes first. */
  priority?: number;
  /** It gets only the room that the others leave, and is left out before any of them is cut. */
  optional?: boolean;
}

/** The columns that stay, each with the width that it gets. If even their minimums exceed `room`, so does the result. */
export function fitColumns<Column extends Flexibility & { width: number }>(columns: Column[], room: number): Column[] {
  const optional = columns.findLast((column) => column.optional);
  const sized = columns.map((column) => {
    const min = optional && !column.optional ? column.width : Math.min(column.minWidth ?? Infinity, column.width);
    return { column, min, width: Math.max(min, Math.min(column.width, room)) };
  });
  const excessOf = (key: "width" | "min"): number =>
    sized.reduce((sum, each) => sum + each[key] + COLUMN_GAP, -COLUMN_GAP) - room;

  const byPriority = columns.filter(({ priority }) => priority).sort((a, b) => Number(a.priority) - Number(b.priority));
  const firstToGo = optional ?? byPriority[0];
  if (firstToGo && excessOf("min") > 0) return fitColumns(columns.toSpliced(columns.indexOf(firstToGo), 1), room);

  for (let excess = excessOf("width"); excess > 0; excess--) {
    const roomiest = sized.reduce((a, b) => (b.width / b.min > a.width / a.min ? b : a));
    if (roomiest.width === roomiest.min) break;
    roomiest.width--;
  }
  return sized.map(({ column, width }) => ({ ...column, width }));
}
