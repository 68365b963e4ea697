import { terminalWidth } from "../../platform/terminal.ts";
import { oneLine } from "../../text/plain.ts";
import { truncate } from "../../text/width.ts";
import { scheduleAndSources } from "../../view/event-wording.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import {
  lastInWords,
  lastRealRun,
  nextInWords,
  OUTCOME_LOOKS,
  placeInWords,
  promptCell,
  promptOrCommand,
  stateInWords,
  stateTone,
} from "../../view/wording.ts";
import { paint } from "./output.ts";
import { type Column, table } from "./table.ts";

/** Off a terminal nothing else is cut, and one long prompt would pad every row. */
const WIDEST_PROMPT = 80;

const DESCRIPTION: Column<HarnessView> = {
  title: "DESCRIPTION",
  minWidth: 11,
  optional: true,
  cell: (view) => ({ text: oneLine(view.description ?? ""), tone: "dim" }),
};

const MOST_PLACES = 5;

/** Under a harness's row: where its runs on a runner are, those that are pending first, and its used-up caps. */
function notesOn(view: HarnessView): string[] {
  const runs = view.active_runs.filter(placeInWords).sort((a, b) => Number(!a.pending) - Number(!b.pending));
  const lines = runs.slice(0, MOST_PLACES).map((run) => `run ${run.id}: ${placeInWords(run)}`);
  if (runs.length > MOST_PLACES) lines.push(`and ${runs.length - MOST_PLACES} more`);
  lines.push(...view.used_up_caps.map((cap) => cap.message));
  return lines.map((line) => paint("dim", truncate(`  ${line}`, terminalWidth() ?? Infinity)));
}

export function harnessTable(harnesses: HarnessView[], now: number): string[] {
  return table<HarnessView>(
    [
      { title: "NAME", minWidth: 14, cell: (view) => view.name },
      {
        title: "STATE",
        cell: (view) =>
          view.error ? { text: "broken", tone: "red" } : { text: stateInWords(view), tone: stateTone(view) },
      },
      {
        title: "WHAT",
        minWidth: 12,
        cell: (view) => (view.prompt_file ? promptCell(view) : truncate(promptOrCommand(view), WIDEST_PROMPT)),
      },
      { title: "SCHEDULE", minWidth: 11, cell: scheduleAndSources },
      { title: "NEXT", cell: (view) => nextInWords(view, now) },
      {
        title: "LAST",
        cell(view) {
          const run = lastRealRun(view);
          return { text: lastInWords(view, now), tone: run && OUTCOME_LOOKS[run.outcome].tone };
        },
      },
      ...(harnesses.some((view) => view.description) ? [DESCRIPTION] : []),
    ],
    harnesses,
    notesOn,
  );
}
