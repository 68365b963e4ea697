import { advice } from "../../alerts/raise.ts";
import { isKeptBack } from "../../model/flags.ts";
import { questionIn } from "../../model/question.ts";
import type { Outcome, Run } from "../../model/run.ts";
import { type Task, waitsAfterFailure } from "../../model/task.ts";
import type { Activity } from "../../run/activity.ts";
import type { RunEvent } from "../../run/assignment.ts";
import { oneLine } from "../../text/plain.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import { runView } from "../../view/run-view.ts";
import { activityLines, resultLine, STATE_TONES } from "../../view/wording.ts";
import { EXIT } from "../program/verb.ts";
import { paint, paintMessage, print, printJson, say, warn } from "./output.ts";

const EXIT_CODES: Partial<Record<Outcome, number>> = {
  success: EXIT.ok,
  skipped: EXIT.skipped,
  timed_out: EXIT.timedOut,
  cancelled: EXIT.cancelled,
  interrupted: EXIT.cancelled,
};

export function showActivity(activity: Activity, json: boolean): void {
  if (!json) print(activityLines(activity, paint));
}

export function sayResult(run: Run): void {
  say(resultLine(runView(run), paintMessage));
}

/** For the events that are not about one's own run. */
export function sayNews(event: RunEvent): void {
  if (event.type === "info") say(oneLine(event.message));
  else if (event.type === "warning" || event.type === "error") warn(`${event.type}: ${oneLine(event.message)}`);
}

/** Shows how a run that was waited for came out and what is left of its task, and returns the exit code for it. */
export function finishWith(run: Run, task: Task | undefined, json: boolean, shown: unknown = runView(run)): number {
  if (json) printJson(shown);
  if (run.outcome !== "success") sayResult(run);
  else if (!json) print(resultLine(runView(run), paint));
  if (run.pullRequest && !json) say(`Pull request: ${oneLine(run.pullRequest)}`);
  const command = (verb: string): string => `\`${advice(verb, task?.run.id ?? run.id)}\``;
  if (task?.state.is === "queued")
    say(`Its task is queued again, for serve. ${command("describe")} says what it waits for.`);
  else if (task?.state.is === "waiting" && isKeptBack(run))
    say(
      `Its task waits for you: ${command("publish")} goes on with the work as it is, ${command("reject")} gives it up.`,
    );
  else if (task?.state.is === "waiting" && task.state.for === "answer" && questionIn(run.message ?? ""))
    say(`Its task waits for your answer: \`${advice("reply", task.run.id, "MESSAGE")}\``);
  else if (task?.state.is === "waiting" && task.state.for === "answer")
    say(`Its task waits for you: ${command("describe")} says what to type next.`);
  else if (task?.input.added && task.state.is === "waiting" && task.state.for === "review")
    say(
      run.branch
        ? `${command("diff")} shows the change, and ${command("accept")} merges it.`
        : `It changed nothing. ${command("accept")} closes it.`,
    );
  else if (task && waitsAfterFailure(task))
    say(`Its task waits for you: ${command("rerun")} tries again, ${command("reject")} gives it up.`);
  return EXIT_CODES[run.outcome] ?? EXIT.failure;
}

/** How a harness stands just after it was started or stopped. */
export function stateLine(view: HarnessView): string {
  const { name, state, pid, last_exit } = view;
  const runs = view.active_runs;
  if (runs.length > 0) return runs.map((run) => `${oneLine(name)}: ${resultLine(run, paint)}`).join("\n");
  const detail = pid ? ` (pid ${pid})` : last_exit ? `: ${oneLine(last_exit)}` : "";
  return `${oneLine(name)}: ${paint(STATE_TONES[state], state)}${detail}`;
}

export function finishWithStates(views: HarnessView[], json: boolean): number {
  if (json) printJson(views);
  else print(views.map(stateLine));
  return exitCodeForStates(views);
}

/** A failure if a resident among them is in trouble. */
export function exitCodeForStates(views: HarnessView[]): number {
  return views.some(({ state }) => state === "restarting" || state === "failed") ? EXIT.failure : EXIT.ok;
}
