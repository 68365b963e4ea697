import { oneLine } from "../text/plain.ts";
import { truncate } from "../text/width.ts";
import { whenOf } from "../view/event-wording.ts";
import type { HarnessView } from "../view/harness-view.ts";
import { lastOf, nextOf, OUTCOME_LOOKS, STATE_TONES, stateInWords, tellingRunOf, whatOf } from "../view/wording.ts";
import { type Column, table } from "./table.ts";

/** Off a terminal nothing else is cut, and one long prompt would pad every row. */
const WIDEST_PROMPT = 80;

const DESCRIPTION: Column<HarnessView> = {
  title: "DESCRIPTION",
  minWidth: 11,
  optional: true,
  cell: (view) => ({ text: oneLine(view.description ?? ""), tone: "dim" }),
};

export function harnessTable(harnesses: HarnessView[], now: number): string[] {
  return table<HarnessView>(
    [
      { title: "NAME", minWidth: 14, cell: (view) => view.name },
      {
        title: "STATE",
        cell: (view) =>
          view.error ? { text: "broken", tone: "red" } : { text: stateInWords(view), tone: STATE_TONES[view.state] },
      },
      {
        title: "WHAT",
        minWidth: 12,
        cell: (view) => ({
          text: view.prompt_file ? whatOf(view) : truncate(whatOf(view), WIDEST_PROMPT),
          tone: view.prompt_missing ? "red" : null,
          keep: view.prompt_file ? "end" : "start",
        }),
      },
      { title: "SCHEDULE", minWidth: 11, cell: whenOf },
      { title: "NEXT", cell: (view) => nextOf(view, now) },
      {
        title: "LAST",
        cell(view) {
          const run = tellingRunOf(view);
          return { text: lastOf(view, now), tone: run && OUTCOME_LOOKS[run.outcome].tone };
        },
      },
      ...(harnesses.some((view) => view.description) ? [DESCRIPTION] : []),
    ],
    harnesses,
  );
}
