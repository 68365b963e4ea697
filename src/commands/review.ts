import { leftWorktrees } from "../changes/left-worktrees.ts";
import { refresh } from "../changes/refresh.ts";
import type { Locations } from "../config/locations.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { terminalWidth } from "../platform/terminal.ts";
import { oneLine } from "../text/plain.ts";
import { relativeTime } from "../text/time.ts";
import { truncate } from "../text/width.ts";
import { conflictsIn, type ReviewView, reviewViews, taskCostInWords } from "../view/task-view.ts";
import { diffstatInBrief, findingsInWords, outcomeCell } from "../view/wording.ts";
import { recordedName, withStore } from "./client/history.ts";
import { paint, print, printJson, say, warn } from "./print/output.ts";
import { table } from "./print/table.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

/** Off a terminal, where no width limits it. */
const LONGEST_NOTE = 200;

export function declare({ verb, act }: Kit): void {
  verb("review", "the branches that wait for you, oldest first", "", "deps")
    .argument("[name]", "a harness")
    .action(act(review));
}

async function review({ locations, json }: Context, name: string | undefined): Promise<number> {
  const { runs, unreachable, leftWorktrees } = await listWaiting(locations, name);
  if (json) printJson(runs);
  else if (runs.length === 0) say("Nothing waits for review.");
  else {
    print(reviewTable(runs));
    say("\nSee one with `harness diff RUN`; then `accept`, `reject` or `reply`.");
  }
  for (const path of unreachable)
    warn(`${shown(path)} cannot be reached, so its runs are listed as they were last seen.`);
  for (const path of leftWorktrees)
    warn(`The worktree ${shown(path)} belongs to no live run. Take what you need from it, then delete it.`);
  return EXIT.ok;
}

const shown = (path: string): string => oneLine(abbreviateHome(path));

function reviewTable(runs: ReviewView[]): string[] {
  const now = Date.now();
  return table(
    [
      { title: "RUN", cell: (run) => String(run.id) },
      { title: "HARNESS", minWidth: 10, cell: (run) => oneLine(run.harness) },
      { title: "OUTCOME", minWidth: 9, cell: outcomeCell },
      { title: "REPOSITORY", minWidth: 12, cell: (run) => ({ text: shown(run.repository ?? ""), keep: "end" }) },
      { title: "CHANGES", cell: (run) => diffstatInBrief(run) || "none" },
      { title: "COST", cell: taskCostInWords },
      { title: "ENDED", priority: 1, cell: (run) => relativeTime(Date.parse(run.ended_at ?? ""), now) },
    ],
    runs,
    notesOn,
  );
}

/** Under each row: its task's title, what went wrong, and how the answer begins. */
function notesOn(run: ReviewView): string[] {
  const { title, message, answer } = run;
  const notes = [
    title,
    findingsInWords(run),
    conflictsIn(run),
    message && oneLine(message),
    answer && `“${oneLine(answer)}”`,
  ];
  return notes.flatMap((note) => (note ? paint("dim", truncate(`     ${note}`, terminalWidth() ?? LONGEST_NOTE)) : []));
}

interface Waiting {
  /** Oldest first. */
  runs: ReviewView[];
  /** The repositories that cannot be reached now. Their runs are listed as they were last seen. */
  unreachable: string[];
  /** Folders that belong to no live run. */
  leftWorktrees: string[];
}

/** The runs whose branches wait, of one harness or of all. */
export function listWaiting(locations: Locations, name?: string): Promise<Waiting> {
  return withStore(locations, async (store) => {
    const harness = name === undefined ? undefined : await recordedName(name, store, locations);
    const unreachable = await refresh(store, { harness, withConflicts: true });
    return { runs: reviewViews(store, harness), unreachable, leftWorktrees: leftWorktrees(store) };
  });
}
