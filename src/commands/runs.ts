import { Option } from "@commander-js/extra-typings";
import { OUTCOMES, type Outcome } from "../model/run.ts";
import { terminalWidth } from "../platform/terminal.ts";
import { Store } from "../store/store.ts";
import { formatDuration } from "../text/duration.ts";
import { abridge, oneLine } from "../text/plain.ts";
import { localTime } from "../text/time.ts";
import { truncate } from "../text/width.ts";
import { paramsInWords, triggerInWords } from "../view/event-wording.ts";
import { recentRuns } from "../view/recent-runs.ts";
import { type RunView, runView } from "../view/run-view.ts";
import { branchInWords, costInWords, outcomeCell, placeInWords } from "../view/wording.ts";
import { refreshNamed } from "./client/history.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { table } from "./print/table.ts";
import { since, wholeNumber } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("runs", "the history, newest first", "nightly", "--outcome failed --since 7d")
    .argument("[name]", "a harness")
    .option("--since <when>", "a duration ago, or a time", since)
    .addOption(new Option("--outcome <outcome>", "only these").choices(OUTCOMES))
    .option("--limit <count>", "how many", wholeNumber(1), 20)
    .action(act(runs));
}

async function runs(
  { locations, json }: Context,
  name: string | undefined,
  options: { since?: number; outcome?: Outcome; limit: number },
): Promise<number> {
  const store = Store.peek(locations.state);
  const harness = await refreshNamed(name, store, locations);
  const { runs: records, hasOlder, hasMoreWaiting } = recentRuns(store, { ...options, harness });
  const views = records.map(runView);
  if (json) printJson(views);
  else if (views.length === 0) say(`No runs${options.since || options.outcome ? " match" : " yet"}.`);
  else print(runTable(views));
  if (hasOlder) say(`There are more than these ${views.length}; --limit shows them.`);
  if (hasMoreWaiting) say("More events are waiting; --outcome queued lists them.");
  return EXIT.ok;
}

function runTable(views: RunView[]): string[] {
  const when = (run: RunView): string =>
    localTime(Date.parse(run.started_at ?? run.due_at ?? run.ended_at ?? "") || Date.now()).slice(5);
  return table<RunView>(
    [
      { title: "RUN", cell: (run) => String(run.id) },
      { title: "HARNESS", minWidth: 10, cell: (run) => oneLine(run.harness) },
      { title: "WHEN", cell: when },
      { title: "TRIGGER", minWidth: 9, cell: triggerInWords },
      { title: "OUTCOME", cell: outcomeCell },
      { title: "TOOK", cell: (run) => (run.duration_ms === null ? "" : formatDuration(run.duration_ms)) },
      { title: "COST", cell: costOrUnknown },
    ],
    views,
    notesOn,
  );
}

/** `?` where an agent was given a prompt and did not say what it cost. */
function costOrUnknown(run: RunView): string {
  return costInWords(run) || (run.prompt_sha256 && run.reason !== "spawn" && run.reason !== "prompt" ? "?" : "");
}

/** Under each row: why, what it said, where its work is and what became of that. */
function notesOn(run: RunView): string[] {
  const message = run.message && oneLine(run.message);
  const answer = run.answer && oneLine(run.answer);
  const notes = [
    run.reply_to !== null && `a reply to run ${run.reply_to}`,
    paramsInWords(run),
    placeInWords(run),
    message,
    answer && !message?.includes(answer) && `“${abridge(answer, 300)}”`,
    branchNote(run),
  ];
  return notes.flatMap((note) => (note ? paint("dim", truncate(`     ${note}`, terminalWidth() ?? Infinity)) : []));
}

/** The review state comes first here, where the end of a long line is cut off. */
function branchNote(run: RunView): string | null {
  const branch = branchInWords({ ...run, review: null });
  return branch && run.review ? `${run.review}: ${branch}` : branch;
}
