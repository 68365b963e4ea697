import { basename } from "node:path";
import type { Outcome } from "../model/run.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { oneLine } from "../text/plain.ts";
import type { Cell } from "../text/table.ts";
import { formatUsd } from "../text/words.ts";
import { scheduleAndSources } from "../view/event-wording.ts";
import type { HarnessView } from "../view/harness-view.ts";
import { nextInWords, OUTCOME_LOOKS, promptCell, stateInWords, stateTone, uptimeInWords } from "../view/wording.ts";
import { type Column, measured } from "./grid.ts";

export const STRIP_LENGTH = 6;

export function harnessStateCell(view: HarnessView): Cell {
  const { error, state, active_run } = view;
  if (error) return { text: "broken", tone: "red" };
  if (state !== "running" && active_run) return { text: "queued", tone: "cyan" };
  return { text: stateInWords(view), tone: stateTone(view) };
}

export const workdirOf = ({ workdir }: HarnessView): string => oneLine(abbreviateHome(workdir));

function residentStrip(view: HarnessView): Cell {
  if (view.needs_restart) return { text: "stale", tone: "yellow" };
  if (view.state === "running") return { text: uptimeInWords(view, Date.now()), tone: "dim" };
  return { text: OUTCOME_LOOKS.failed.mark.repeat(Math.min(view.consecutive_failures, STRIP_LENGTH)), tone: "red" };
}

/** `recentOf` gives outcomes, oldest first. */
export function harnessColumns(views: HarnessView[], recentOf: (name: string) => Outcome[]): Column<HarnessView>[] {
  const spend = ({ cost_today_usd: usd }: HarnessView): Cell => ({ text: usd === null ? "" : formatUsd(usd) });
  const strip = (view: HarnessView): Cell | Cell[] =>
    view.mode === "resident"
      ? residentStrip(view)
      : recentOf(view.name).map((outcome) => ({
          text: OUTCOME_LOOKS[outcome].mark,
          tone: OUTCOME_LOOKS[outcome].tone,
        }));
  const workdir = (view: HarnessView): Cell => ({ text: basename(workdirOf(view)) || "/" });
  // A zone is known by its city.
  const schedule = (view: HarnessView): Cell => ({
    text: scheduleAndSources({ ...view, schedule_words: view.schedule_words?.replace(/ [A-Z]\S*\//, " ") ?? null }),
  });
  const next = (view: HarnessView): Cell => ({ text: nextInWords(view, Date.now()) });

  // A column that would be empty, or the same all the way down, leaves its room to the others.
  const hasWorkdirs = views.some((view) => view.workdir !== views[0]?.workdir);
  const queues = views.filter((view) => view.events?.waiting);
  const hasNext = queues.length > 0 || views.some((view) => view.schedule || view.next_run);
  // A time changes between two surveys, so it gets the width of the longest that there can be.
  const nextWidth = Math.max("in 59m".length, measured(queues, next).width);
  const columns: (Column<HarnessView> | false)[] = [
    { title: "NAME", ...measured(views, ({ name }) => ({ text: oneLine(name) })), minWidth: 13 },
    { title: "STATE", ...measured(views, harnessStateCell) },
    hasWorkdirs && { title: "WORKDIR", ...measured(views, workdir), minWidth: 8, priority: 2 },
    { title: "WHAT", ...measured(views, promptCell), minWidth: 10, priority: 3 },
    { title: "SCHEDULE", ...measured(views, schedule), minWidth: 22, priority: 4 },
    hasNext && { title: "NEXT", cell: next, width: nextWidth, priority: 5 },
    { title: "RECENT", cell: strip, width: STRIP_LENGTH, priority: 6 },
    { title: "TODAY", ...measured(views, spend), priority: 1 },
  ];
  return columns.filter((column): column is Column<HarnessView> => column && column.width > 0);
}
