/** Tasks in words, for the command line and the dashboard alike. All of it is safe to print. */

import { dirname } from "node:path";
import type { Paint } from "../text/paint.ts";
import { oneLine } from "../text/plain.ts";
import { padTo, truncate, widthOf } from "../text/width.ts";
import { formatUsd } from "../text/words.ts";
import type { TaskView } from "./task-view.ts";
import { OUTCOME_LOOKS } from "./wording.ts";

export const HEADINGS = { waiting: "Waiting for you", running: "Running", queued: "Queued", closed: "Closed" };

/** The most of a line that goes to the harness and the title. */
const TITLE_SHARE = 0.33;

function taskMark({ state, waiting_for, last_run }: TaskView, paint: Paint): string {
  if (state === "queued") return " ";
  if (waiting_for === "answer") return paint("yellow", "?");
  const { mark, tone } = OUTCOME_LOOKS[waiting_for === "failure" ? "failed" : last_run.outcome];
  return paint(tone, mark);
}

/** A line for each, in columns that fit `width`: `47  ✗ fix: issue=12  check: 1 test failed  $0.31` */
export function taskRows(tasks: TaskView[], width: number, paint: Paint): string[] {
  const isOfOne = tasks.every(({ harness }) => harness === tasks[0]?.harness);
  // An added task's title says what it is, so its folder is named only to tell it from another's.
  const nameOf = ({ harness, title, text }: TaskView): string =>
    oneLine(text === null ? `${harness}: ${title}` : isOfOne ? title : `${dirname(harness)}: ${title}`);
  const widest = (text: (task: TaskView) => string): number =>
    tasks.reduce((most, task) => Math.max(most, widthOf(text(task))), 0);
  const numberWidth = widest((task) => String(task.last_run.id));
  const nameWidth = Math.min(widest(nameOf), Math.floor(width * TITLE_SHARE));
  return tasks.map((task) => {
    const number = String(task.last_run.id).padStart(numberWidth);
    const name = padTo(truncate(nameOf(task), nameWidth), nameWidth);
    const cost = task.cost_usd === null ? "" : `  ${formatUsd(task.cost_usd)}`;
    const room = width - widthOf(`${number}  x ${name}  ${cost}`);
    const why = padTo(truncate(oneLine(task.why ?? ""), room), room);
    return `${number}  ${taskMark(task, paint)} ${name}  ${why}${cost}`.trimEnd();
  });
}
