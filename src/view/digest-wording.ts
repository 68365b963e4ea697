/** The digest in words, for the terminal and for a notifier. */
import { advice } from "../alerts/raise.ts";
import type { Paint, Tone } from "../text/paint.ts";
import { abridge, oneLine } from "../text/plain.ts";
import { localTime, localWeekday, relativeTime } from "../text/time.ts";
import { padTo, truncate, widthOf } from "../text/width.ts";
import { formatUsd, plural } from "../text/words.ts";
import type { Concern, Digest } from "./digest.ts";
import { paramsInWords, waitingInWords } from "./event-wording.ts";
import { quotaLines } from "./quota.ts";
import type { RunView } from "./run-view.ts";
import { byRoute } from "./undelivered.ts";
import { branchInWords, costInWords, OUTCOME_LOOKS, whatWaits } from "./wording.ts";

const BAR_WIDTH = 24;
/** Of each route's undelivered alerts, the newest so many. */
const ALERTS_SHOWN = 3;
/** Of a harness's waiting tasks, the rest are named by their numbers alone. */
const TASKS_SHOWN = 5;
const EVENTS_SHOWN = 10;

interface Line {
  indent: number;
  text: string;
  tone: Tone | null;
}

/** The heading comes first. `isHealthy` is false where something is wrong that the digest does not tell of. */
export function digestLines(
  digest: Digest,
  isHealthy: boolean,
  { paint, width }: { paint: Paint; width: number },
): string[] {
  const now = Date.parse(digest.until);
  const lines = [
    attention(digest, isHealthy),
    review(digest),
    answers(digest, now),
    notRun(digest),
    toCome(digest, now),
  ];
  const fitted = ({ indent, text, tone }: Line): string =>
    " ".repeat(indent) + paint(tone, truncate(abridge(oneLine(text), 400), width - indent));
  return [
    heading(digest),
    ...lines.flat().map(fitted),
    ...spend(digest, paint),
    ...quotaLines(digest.quota, now, paint),
  ];
}

const line = (indent: number, text: string, tone: Tone | null = null): Line => ({ indent, text, tone });
const BLANK = line(0, "");

const section = (title: string, lines: Line[]): Line[] =>
  lines.length > 0 ? [BLANK, line(0, title, "bold"), ...lines] : [];

/** What a run said and, while that waits for review, where its work is. */
function answerAndBranch(run: RunView | null): Line[] {
  const branch = run?.review === "waiting" && branchInWords(run);
  return [...(run?.answer ? [line(4, `“${run.answer}”`)] : []), ...(branch ? [line(4, branch, "dim")] : [])];
}

function heading({ since, totals }: Digest): string {
  const counts = Object.entries(totals).flatMap(([what, count]) =>
    count > 0 ? `${count} ${what.replace("_", " ")}` : [],
  );
  return `Since ${localTime(Date.parse(since)).slice(0, -3)}: ${counts.join(", ") || "nothing ran"}`;
}

/** Gathers the items that have the same key, where the first of them stood. One with no key stands alone. */
function gathered<Item>(items: Item[], keyOf: (item: Item) => string | false): [Item, ...Item[]][] {
  return [...Map.groupBy(items, (item) => keyOf(item) || item).values()] as [Item, ...Item[]][];
}

const namesOf = (items: { harness: string }[]): string => items.map(({ harness }) => harness).join(", ");

/** One usage limit holds every harness of its account, and one cap of [budget] stops them all. */
const isShared = (kind: Concern["kind"]): boolean => kind === "held" || kind === "cap";

function concernLines(concerns: [Concern, ...Concern[]]): Line[] {
  const [{ harness, kind, message, run, next, task, events = [] }] = concerns;
  if (concerns.length > 1 && task !== null) {
    const rest = concerns.slice(TASKS_SHOWN).map((each) => each.run?.id);
    return [
      line(2, `✗ ${harness} has ${concerns.length} tasks that wait for you`, "red"),
      ...concerns.slice(0, TASKS_SHOWN).map((each) => line(4, each.message)),
      ...(rest.length > 0 ? [line(4, `and ${rest.length} more: ${rest.join(", ")}`)] : []),
      line(4, `→ ${advice("tasks", harness)}`, "dim"),
    ];
  }
  if (concerns.length > 1)
    return [line(2, `! ${plural(concerns.length, "harness")} ${message}: ${namesOf(concerns)}`, "yellow")];
  const mark = kind === "failed" || kind === "prompt_missing" ? "✗" : "!";
  return [
    line(2, `${mark} ${harness} ${message}`, isShared(kind) ? "yellow" : "red"),
    ...answerAndBranch(run),
    ...events.slice(0, EVENTS_SHOWN).map((event) => line(4, event)),
    ...(events.length > EVENTS_SHOWN ? [line(4, `and ${events.length - EVENTS_SHOWN} more, which --json names`)] : []),
    ...(next ? [line(4, `→ ${next}`, "dim")] : []),
  ];
}

function attention({ attention, undelivered_alerts }: Digest, healthy: boolean): Line[] {
  const lines = gathered(attention, ({ harness, kind, message, task }) =>
    task === null ? isShared(kind) && message : harness,
  ).flatMap(concernLines);
  for (const { summary, alerts } of byRoute(undelivered_alerts)) {
    const newest = alerts.slice(-ALERTS_SHOWN).map((alert) => line(4, alert.summary));
    lines.push(line(2, `! ${summary}`, "red"), ...newest, line(4, "→ harness doctor --notify", "dim"));
  }
  if (lines.length > 0) return section("Needs attention", lines);
  return [BLANK, healthy ? line(0, "Nothing needs attention.", "green") : line(0, "No run needs attention.")];
}

function review({ review: { waiting, answers, harnesses } }: Digest): Line[] {
  if (waiting === 0) return [];
  const counts = harnesses.map((each) => `${each.harness}${each.waiting > 1 ? ` ×${each.waiting}` : ""}`);
  const title = `${whatWaits(waiting - answers, answers)} for review`;
  return section(title, [line(2, counts.join(", ")), line(4, "→ harness review", "dim")]);
}

function answers({ answers }: Digest, now: number): Line[] {
  const lines = answers.flatMap(({ harness, succeeded, failed, run }) => {
    const facts = [
      relativeTime(Date.parse(run.ended_at ?? ""), now),
      costInWords(run),
      succeeded + failed > 1 && `${succeeded} of ${succeeded + failed} runs succeeded`,
    ];
    const note = run.message ? [line(4, run.message, "dim")] : [];
    return [line(2, `✓ ${harness} · ${facts.filter(Boolean).join(" · ")}`, "green"), ...note, ...answerAndBranch(run)];
  });
  return section("Answers", lines);
}

function notRun({ not_run }: Digest): Line[] {
  const lines = gathered(not_run, ({ reason, message }) => reason === "held" && `${message}`).map((skips) => {
    const [{ harness, outcome, reason, message }] = skips;
    const count = skips.reduce((sum, skip) => sum + skip.count, 0);
    const [who, detail] = skips.length > 1 ? [plural(skips.length, "harness"), namesOf(skips)] : [harness, message];
    const what = `${OUTCOME_LOOKS[outcome].mark} ${who} ${outcome}${count > 1 ? ` ×${count}` : ""}`;
    return line(2, `${what}${reason ? ` (${reason})` : ""}${detail ? `: ${detail}` : ""}`);
  });
  return section("Did not run", lines);
}

function toCome({ waiting_events, later, attention }: Digest, now: number): Line[] {
  const isTold = (name: string): boolean =>
    attention.some(({ harness, kind }) => harness === name && kind === "waiting");
  const dueOf = (run: RunView): string => localTime(Date.parse(run.due_at ?? "")).slice(0, -3);
  const planned = later.map((run) => `… ${run.harness} at ${dueOf(run)} ${paramsInWords(run)}`);
  return section("Still to run", [
    ...waiting_events.flatMap((each) =>
      isTold(each.harness) ? [] : line(2, `… ${each.harness} has ${waitingInWords(each, now)}`),
    ),
    ...gathered(planned, String).map((same) => line(2, `${same[0]}${same.length > 1 ? ` ×${same.length}` : ""}`)),
  ]);
}

function spend({ spend: { cost_usd, runs_of_unknown_cost: unknown, days } }: Digest, paint: Paint): string[] {
  const known = cost_usd === null ? (unknown > 0 ? "unknown" : "none") : formatUsd(cost_usd);
  const title = `Spend: ${known}${unknown > 0 ? `${cost_usd === null ? ", for" : ", and"} ${plural(unknown, "run")} of unknown cost` : ""}`;
  const most = Math.max(...days.map((day) => day.cost_usd ?? 0));
  const amounts = days.map((day) => (day.cost_usd === null ? "–" : formatUsd(day.cost_usd)));
  const width = Math.max(...amounts.map(widthOf));
  const chart = days.map(({ day, cost_usd: cost }, index) => {
    const weekday = localWeekday(Date.parse(`${day}T12:00`));
    const bar = "█".repeat(Math.ceil(((cost ?? 0) / (most || 1)) * BAR_WIDTH));
    return `  ${paint("dim", `${weekday} ${day.slice(5)}`)}  ${padTo(amounts[index] ?? "", width)}  ${paint("cyan", bar)}`.trimEnd();
  });
  return ["", paint("bold", title), ...(most > 0 ? chart : [])];
}
