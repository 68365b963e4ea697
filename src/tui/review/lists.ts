/** The review screen's two tables: the branches, and the files of the selected one. */
import { basename } from "node:path";
import { oneLine } from "../../text/plain.ts";
import type { Cell } from "../../text/table.ts";
import { taskCostInWords } from "../../view/task-view.ts";
import { OUTCOME_LOOKS } from "../../view/wording.ts";
import { clamp } from "../cursor.ts";
import { type Column, grid, measured } from "../grid.ts";
import { rule } from "../layout.ts";
import type { Size } from "../screen.ts";
import type { Branch } from "./branches.ts";
import type { DiffFile } from "./diff-text.ts";

function branchStateCell({ run, status }: Branch): Cell {
  const { mark, tone } = OUTCOME_LOOKS[run.outcome];
  switch (status.kind) {
    case "waiting":
      if (run.outcome === "success" && run.conflicts?.length) return { text: "! conflicts", tone: "yellow" };
      return { text: `${mark} ${(run.reason ?? run.outcome).replaceAll("_", " ")}`, tone };
    case "replying":
      return { text: `${OUTCOME_LOOKS[status.reply.outcome].mark} ${status.reply.outcome}`, tone: "cyan" };
    case "refused":
      return { text: "! refused", tone: "red" };
    case "accepted":
    case "rejected":
      return { text: `  ${status.kind}`, tone: "dim" };
    default:
      return { text: `… ${status.kind}`, tone: "cyan" };
  }
}

/** `+12 −3`, from git's `2 files changed, 12 insertions(+), 3 deletions(-)`. */
function lineCounts(diffstat: string | null): string {
  const count = (word: string): string => new RegExp(`(\\d+) ${word}`).exec(diffstat ?? "")?.[1] ?? "0";
  return diffstat ? `+${count("insertion")} −${count("deletion")}` : "";
}

export function branchColumns(branches: Branch[]): Column<Branch>[] {
  const column = (title: string, text: (run: Branch["run"]) => string): Column<Branch> => ({
    title,
    ...measured(branches, ({ run, status }) => ({ text: text(run), tone: "lines" in status ? "dim" : null })),
  });
  const state = measured(branches, branchStateCell);
  const columns: Column<Branch>[] = [
    column("RUN", (run) => `${run.id}`),
    { ...column("HARNESS", (run) => oneLine(run.harness)), minWidth: 16 },
    // Wide enough for "accepting", so that the columns do not shift when a key is pressed.
    { title: "STATE", ...state, width: Math.max(state.width, "… accepting".length) },
    { ...column("REPO", (run) => oneLine(basename(run.repository ?? ""))), minWidth: 10, priority: 4 },
    { ...column("LINES", (run) => lineCounts(run.diffstat)), priority: 3 },
    { ...column("COST", taskCostInWords), priority: 2 },
    { ...column("SAID", (run) => oneLine((run.answer ?? run.message ?? "").slice(0, 200))), minWidth: 14, priority: 1 },
  ];
  return columns.filter(({ width }) => width > 0);
}

/** With the `current` one marked, and in the middle if they do not all fit. */
export function fileList(files: DiffFile[], current: number, { width, height }: Size): string[] {
  const rows = Math.max(0, height - 2);
  const top = clamp(current - Math.floor(rows / 2), 0, files.length - rows);
  const shown = files.slice(top, top + rows);
  const columns: Column<DiffFile>[] = [
    { title: "PATH", cell: ({ path }) => ({ text: path, keep: "end" }), width: Infinity, minWidth: 10 },
    { title: "LINES", ...measured(shown, ({ change }) => ({ text: change })) },
  ];
  return [rule("Files", `${files.length}`, width), ...grid(columns, shown, files[current], width)];
}
