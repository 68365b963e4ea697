import { oneLine } from "../../text/plain.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import { resultOf, STATE_TONES } from "../../view/wording.ts";
import { EXIT } from "../program/verb.ts";
import { paint, print, printJson } from "./output.ts";

/** How a harness stands just after it was started or stopped. */
export function stateLine(view: HarnessView): string {
  const { name, state, pid, last_exit } = view;
  const runs = view.active_runs;
  if (runs.length > 0) return runs.map((run) => `${oneLine(name)}: ${resultOf(run, paint)}`).join("\n");
  const detail = pid ? ` (pid ${pid})` : last_exit ? `: ${oneLine(last_exit)}` : "";
  return `${oneLine(name)}: ${paint(STATE_TONES[state], state)}${detail}`;
}

export function finishWithStates(views: HarnessView[], json: boolean): number {
  if (json) printJson(views);
  else print(views.map(stateLine));
  return exitCodeOf(views);
}

/** A failure if a resident among them is in trouble. */
export function exitCodeOf(views: HarnessView[]): number {
  return views.some(({ state }) => state === "restarting" || state === "failed") ? EXIT.failure : EXIT.ok;
}
