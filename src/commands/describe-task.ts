/** What `describe` shows for a run's number. */
import { refresh } from "../changes/refresh.ts";
import type { Locations } from "../config/locations.ts";
import { recordOf, taskOf } from "../queue/lookup.ts";
import { abridge, oneLine, plain } from "../text/plain.ts";
import { formatUsd } from "../text/words.ts";
import { type WholeTask, wholeTask } from "../view/task-details.ts";
import { resultLine } from "../view/wording.ts";
import { withStore } from "./client/history.ts";
import { readCatalog } from "./client/workspace.ts";
import { paint } from "./print/output.ts";
import { facts } from "./print/table.ts";

/** A task that meets a lasting fault has a run for each try. */
const RUNS_SHOWN = 10;
const LONGEST_TEXT = 2000;

export function readTask(locations: Locations, id: number): Promise<WholeTask> {
  return withStore(locations, async (store) => {
    const run = recordOf(store, id);
    await refresh(store, { harness: run.harness });
    return wholeTask(taskOf(store, run), store, readCatalog(locations), Date.now());
  });
}

export function taskFacts(task: WholeTask): string[] {
  const { history, waiting_for, event } = task;
  const text = (whole: string): string => plain(abridge(whole.trim(), LONGEST_TEXT));
  const earlier = history.length > RUNS_SHOWN ? [`${history.length - RUNS_SHOWN} earlier, and then`] : [];
  const params = Object.entries(task.params).map(([name, value]) => text(`${name}=${value}`));
  const answer = history.findLast((run) => run.answer)?.answer;
  const rejection = history.findLast((run) => run.rejection)?.rejection;
  return facts([
    ["task", oneLine(`${task.harness}: ${task.title}`)],
    ["state", oneLine(`${task.state}${waiting_for ? ` (${waiting_for})` : ""}${task.why ? `: ${task.why}` : ""}`)],
    ["text", task.text !== task.title && task.text && text(task.text)],
    ["settings", task.settings.join("\n")],
    ["params", params.join("\n")],
    ["event", event && oneLine(`${event.source} ${event.path ?? event.id}`)],
    ["issue", task.issue && oneLine(task.issue)],
    ["runs", [...earlier, ...history.slice(-RUNS_SHOWN).map((run) => resultLine(run, paint))].join("\n")],
    [
      "messages",
      task.messages.map((each) => `${each.from}, after run ${each.after_run}: ${text(each.text)}`).join("\n"),
    ],
    ["answer", answer && text(answer)],
    ["rejected for", rejection && text(rejection)],
    ["branch", task.branch && oneLine(task.branch)],
    ["pull request", task.pull_request && oneLine(task.pull_request)],
    ["cost", task.cost_usd !== null && formatUsd(task.cost_usd)],
    ["next", task.next.join("\n")],
  ]);
}
