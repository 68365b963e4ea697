/** Harnesses, runs and activity in words, for the command line and the dashboard alike. All of it is safe to print. */

import type { Outcome } from "../model/run.ts";
import { abbreviateHome } from "../platform/paths.ts";
import type { Activity } from "../run/activity.ts";
import { formatDuration, SECOND } from "../text/duration.ts";
import type { Paint, Tone } from "../text/paint.ts";
import { abridge, oneLine, plain, shellWords } from "../text/plain.ts";
import type { Cell } from "../text/table.ts";
import { localTime, relativeTime } from "../text/time.ts";
import { formatUsd, plural } from "../text/words.ts";
import type { DecisionView } from "./decision-view.ts";
import { inputsOf } from "./event-wording.ts";
import type { HarnessView } from "./harness-view.ts";
import type { RunView } from "./run-view.ts";

export const OUTCOME_LOOKS: Record<Outcome, { mark: string; tone: Tone }> = {
  queued: { mark: "…", tone: "dim" },
  running: { mark: "▸", tone: "cyan" },
  success: { mark: "✓", tone: "green" },
  failed: { mark: "✗", tone: "red" },
  timed_out: { mark: "✗", tone: "red" },
  cancelled: { mark: "■", tone: "yellow" },
  interrupted: { mark: "■", tone: "yellow" },
  skipped: { mark: "–", tone: "dim" },
  missed: { mark: "!", tone: "yellow" },
};

export const STATE_TONES: Record<HarnessView["state"], Tone | null> = {
  idle: "dim",
  scheduled: null,
  running: "cyan",
  paused: "yellow",
  held: "yellow",
  stopped: "dim",
  restarting: "yellow",
  failed: "red",
};

const LONGEST_WHAT = 500;
const LONGEST_EXIT = 31;

/** The prompt's first line, the prompt file's path, or the command. */
export function promptOrCommand(view: HarnessView): string {
  if (view.prompt_file) return oneLine(`${abbreviateHome(view.prompt_file)}${view.prompt_missing ? " (missing)" : ""}`);
  return oneLine(abridge(view.prompt?.trim().split("\n", 1)[0] ?? shellWords(view.command ?? []), LONGEST_WHAT));
}

/** A prompt file's path keeps its end when it is cut. */
export const promptCell = (view: HarnessView): Cell => ({
  text: promptOrCommand(view),
  tone: view.prompt_missing ? "red" : null,
  keep: view.prompt_file ? "end" : "start",
});

/** Its runs that are under way. A resident that runs counts as one. */
export const countRunning = (view: HarnessView): number =>
  view.active_runs.filter((run) => run.outcome === "running").length || Number(view.state === "running");

const isCapped = ({ state, used_up_caps }: HarnessView): boolean =>
  used_up_caps.length > 0 && (state === "idle" || state === "scheduled");

export const stateTone = (view: HarnessView): Tone | null => (isCapped(view) ? "yellow" : STATE_TONES[view.state]);

/** `scheduled`, `capped`, or `running ×8` */
export function stateInWords(view: HarnessView): string {
  const count = countRunning(view);
  if (isCapped(view)) return "capped";
  return count > 1 ? `${view.state} ×${count}` : view.state;
}

/** `in 2h`, or `3 queued` while events wait. */
export function nextInWords(view: HarnessView, now: number): string {
  if (view.events?.waiting) return `${view.events.waiting.count} queued`;
  return view.next_run ? relativeTime(Date.parse(view.next_run), now) : "";
}

/** `up 3h`, of a resident that runs. */
export function uptimeInWords({ state, since }: HarnessView, now: number): string {
  return state === "running" && since ? `up ${formatDuration(Math.max(SECOND, now - Date.parse(since)), 1)}` : "";
}

function residentNews(view: HarnessView, now: number): string {
  const { state, needs_restart, last_exit, consecutive_failures: streak } = view;
  if (needs_restart) return "! needs restart";
  if (state === "running" || streak === 0 || !last_exit) return uptimeInWords(view, now);
  const cause = oneLine(last_exit)
    .replace(/^exited with status/, "exit")
    .replace(/ after \w+$/, "");
  return `✗ ${abridge(cause, LONGEST_EXIT)}${streak > 1 ? ` ×${streak}` : ""}`;
}

/** `$0.41`; `~$0.41` for an estimate, and `$0.41+` where some more is unknown. Empty when nothing is known. */
export function costInWords({ cost_usd, cost_estimated, cost_incomplete }: RunView): string {
  return cost_usd === null ? "" : `${cost_estimated ? "~" : ""}${formatUsd(cost_usd)}${cost_incomplete ? "+" : ""}`;
}

/** `claude-code until 2026-03-08 05:00:00`, for a harness that has a held agent and can run all the same. */
export function partialHoldInWords({ held_until, held_agents }: HarnessView): string {
  const holds = held_agents.map(
    ({ agent, model, until }) => `${agent}${model ? ` (${oneLine(model)})` : ""} until ${localTime(Date.parse(until))}`,
  );
  return held_until ? "" : [...new Set(holds)].join(", ");
}

/** The last run, passing over those that found nothing to do. */
export const lastRealRun = (view: HarnessView): RunView | null => view.last_real_run ?? view.last_run;

/** `✓ 5d ago $0.41`, or `✗ prompt ×2` */
export function lastInWords(view: HarnessView, now: number): string {
  const run = lastRealRun(view);
  const streak = view.consecutive_failures;
  if (view.mode === "resident") return residentNews(view, now);
  if (!run) return "";
  const { mark } = OUTCOME_LOOKS[run.outcome];
  if (run.outcome === "success") {
    return `${mark} ${relativeTime(Date.parse(run.ended_at ?? ""), now)}${run.cost_usd === null ? "" : ` ${costInWords(run)}`}`;
  }
  if (mark === "✗") return `${mark} ${run.reason?.replaceAll("_", " ")}${streak > 1 ? ` ×${streak}` : ""}`;
  return `${mark} ${run.outcome}${streak > 0 ? `, ✗ ×${streak}` : ""}`;
}

/** `✗ failed (exit)`, or `– skipped (overlap) ×3` */
export function outcomeInWords({ outcome, reason, count }: RunView): string {
  const repeats = count > 1 && (outcome === "skipped" || outcome === "missed") ? ` ×${count}` : "";
  return `${OUTCOME_LOOKS[outcome].mark} ${outcome}${reason ? ` (${reason})` : ""}${repeats}`;
}

export const outcomeCell = (run: RunView): Cell => ({
  text: outcomeInWords(run),
  tone: OUTCOME_LOOKS[run.outcome].tone,
});

/** `branch harness/deps/7 (1 file changed, 1 insertion(+)), accepted` */
export function branchInWords({ branch, diffstat, review }: RunView): string | null {
  const state = review === "waiting" ? "waiting for review" : review;
  return branch && oneLine(`branch ${branch}${diffstat ? ` (${diffstat})` : ""}${state ? `, ${state}` : ""}`);
}

/** `pod harness-ab12-7 on node1`, or `pending: Unschedulable: … (pod harness-ab12-7)`. Null for a run on this machine. */
export function placeInWords({ runner, location, pending }: RunView): string | null {
  const place = location ?? (runner && `runner ${runner}`);
  return place && oneLine(pending ? `pending: ${pending} (${place})` : place);
}

/** The diffstat in brief: `3 files +10 -2` */
export function diffstatInBrief({ diffstat }: Pick<RunView, "diffstat">): string {
  return oneLine(diffstat ?? "")
    .replace(" changed", "")
    .replace(/, (\d+) \w+\(([+-])\)/g, " $2$1");
}

/** `flagged: protected · fails before, passes after`. The run's message says more of each flag. */
export function findingsInWords({ flags, proof_summary }: RunView): string {
  const kinds = flags.length > 0 && `flagged: ${flags.map(({ kind }) => kind).join(", ")}`;
  return oneLine([kinds, proof_summary].filter(Boolean).join(" · "));
}

const MOST_COMMITS_NAMED = 10;

const shortCommit = (commit: string): string => commit.slice(0, 12);

/** The command that brings a deleted branch back. */
export function restoreCommand(repository: string, branch: string, tip: string): string {
  return oneLine(shellWords(["git", "-C", abbreviateHome(repository), "branch", branch, shortCommit(tip)]));
}

/** What `accept` or `reject` did. The first line is the whole in brief. */
export function decisionLines(decision: DecisionView): string[] {
  const { run, repeated, into, other_commits: others, branch_kept, attempts_kept, task_only } = decision;
  const { id, review, repository, branch, tip } = run;
  if (task_only) {
    const kept = branch_kept ? [`  its branch is not deleted: ${oneLine(branch_kept)}`] : [];
    return [`the task of run ${id} ${repeated ? "was already" : "is"} ${decision.decision}`, ...kept];
  }
  const details = [
    into && `merged into ${into}`,
    review === "rejected" && tip && `its commit was ${shortCommit(tip)}`,
    others.length > 0 && `with ${plural(others.length, "other commit")}`,
  ];
  const unnamed = others.length - MOST_COMMITS_NAMED;
  const notes = [
    ...others.slice(0, MOST_COMMITS_NAMED).map(({ commit, subject }) => `${shortCommit(commit)} ${subject}`),
    unnamed > 0 && `and ${unnamed} more`,
    branch_kept && `${branch} is not deleted: ${branch_kept}`,
    ...attempts_kept.map((each) => `${each}, of an earlier attempt, is not deleted`),
    review === "rejected" && !branch_kept && repository && branch && tip
      ? `to get it back: ${restoreCommand(repository, branch, tip)}`
      : null,
  ];
  return [
    oneLine([`run ${id} ${repeated ? "was already " : ""}${review}`, ...details].filter(Boolean).join(", ")),
    ...notes.flatMap((note) => (note ? `  ${oneLine(note)}` : [])),
  ];
}

/** One line on how a run came out, with what it took. */
export function resultLine(run: RunView, paint: Paint): string {
  const { duration_ms, cost_usd, tokens, ticks, message } = run;
  const facts = [
    `run ${run.id}`,
    ...inputsOf(run),
    duration_ms !== null && formatDuration(duration_ms),
    ticks !== null && plural(ticks, "tick"),
    cost_usd === null ? tokens && "cost unknown" : costInWords(run),
    tokens && plural(tokens.input + tokens.output, "token"),
    branchInWords(run),
    run.proof_summary && oneLine(run.proof_summary),
    placeInWords(run),
  ].filter(Boolean);
  return `${paint(OUTCOME_LOOKS[run.outcome].tone, outcomeInWords(run))}${message ? `: ${oneLine(message)}` : ""} ${paint("dim", `· ${facts.join(" · ")}`)}`;
}

export function activityLines(activity: Activity, paint: Paint): string[] {
  switch (activity.type) {
    case "text":
    case "output":
      return plain(activity.text).replace(/\n$/, "").split("\n");
    case "tool":
      return [`${paint("cyan", `→ ${oneLine(activity.name)}`)} ${paint("dim", oneLine(activity.text))}`];
    case "result":
      return plain(activity.text || "(nothing)")
        .split("\n")
        .map((line, index) => `  ${index > 0 ? " " : activity.failed ? "✗" : "←"} ${line}`)
        .map((line) => paint(activity.failed ? "red" : "dim", line));
    case "denied":
      return [paint("red", `✗ denied: ${oneLine(activity.text)}`)];
    case "notice":
      return [paint("yellow", `! ${oneLine(activity.text)}`)];
    case "step":
      return [paint("bold", `── ${oneLine(activity.text)}`)];
    case "verdict":
      return [paint(activity.ok ? "green" : "red", `${activity.ok ? "✓" : "✗"} ${oneLine(activity.text)}`)];
  }
}

/** What holds the harness, and until when. Null when nothing does. */
export function holdInWords(view: HarnessView, when = (time: string) => localTime(Date.parse(time))): string | null {
  if (view.held_by_reserve) return `quota_reserve: ${view.held_by_reserve}`;
  return view.held_until && `a usage limit until ${when(view.held_until)}`;
}

/** Of a run that waits for review: whether it is an added task's that changed nothing. */
export const hasOnlyAnswer = ({ review }: Pick<RunView, "review">): boolean => review === null;

/** `2 branches and 1 answer wait` */
export function whatWaits(branches: number, answers: number): string {
  const parts = [branches > 0 && plural(branches, "branch"), answers > 0 && plural(answers, "answer")];
  return `${parts.filter(Boolean).join(" and ")} ${branches + answers === 1 ? "waits" : "wait"}`;
}
