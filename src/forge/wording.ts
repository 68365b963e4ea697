/** What Harness writes on a forge, and what it tells an agent of one. */

import { flagsOf, isKeptBack, proofView } from "../model/flags.ts";
import type { Run } from "../model/run.ts";
import { sha256 } from "../platform/native.ts";
import { harmless } from "../text/harmless.ts";
import { abridge, oneLine, plain } from "../text/plain.ts";
import { truncate } from "../text/width.ts";
import type { Check, Issue, Pull, Remark } from "./state.ts";

/** GitHub refuses a body of over 65,536 characters, and a title of over 256. */
const LONGEST = { quote: 20_000, title: 200, request: 65_536, check: 6000, told: 256_000 };

const MARKER = "<!-- harness:";

/** Whoever can guess the occasion can keep a comment from being posted, by posting its marker first. */
export const markerFor = (occasion: string): string => `${MARKER}${sha256(occasion).slice(0, 20)} -->`;

export const isOwn = ({ body }: Remark): boolean => body.startsWith(MARKER);

/** It is posted under a trusted name, and other bots obey a line that begins with a slash. */
const quoted = (text: string | null): string =>
  abridge(
    harmless(plain(text ?? ""))
      .trim()
      .replace(/^\//gm, " /"),
    LONGEST.quote,
  );

const paragraphs = (...parts: unknown[]): string => parts.filter(Boolean).join("\n\n");

const HOW_TO_ANSWER = "To answer, write a comment that begins with `/harness`.";

/** `costUsd` is that of the whole task. */
function footer(run: Run, costUsd: number | null): string {
  const facts = [`Harness, run ${run.id}`, proofView(run).proof_summary, costUsd !== null && `$${costUsd.toFixed(2)}`];
  return `---\n${quoted(facts.filter(Boolean).join(" · "))}`;
}

export function describePull(
  run: Run,
  title: string,
  issue: number | undefined,
  costUsd: number | null,
): { title: string; body: string } {
  return {
    title: harmless(truncate(oneLine(title), LONGEST.title)),
    // First, where a code block that the answer leaves open cannot swallow it.
    body: paragraphs(issue && `Closes #${issue}`, quoted(run.answer), footer(run, costUsd)),
  };
}

export function describeEnding(run: Run, costUsd: number | null): string {
  const [answer, message] = [quoted(run.answer), quoted(run.message)];
  if (run.outcome === "success") {
    const nothing = run.pullRequest === null && `Nothing was changed. ${HOW_TO_ANSWER}`;
    return paragraphs(answer, nothing, footer(run, costUsd));
  }
  const isQuestion = run.reason === "needs_human" && flagsOf(run).length === 0 && /NEEDS YOU/.test(message);
  const ending = `**Run ${run.id} ${run.outcome.replace("_", " ")} (${run.reason}):** ${message}`;
  const publish = isKeptBack(run) && "`/harness publish` publishes the work as it is.";
  return paragraphs(
    !isQuestion && ending,
    answer || (isQuestion && message),
    HOW_TO_ANSWER,
    publish,
    footer(run, costUsd),
  );
}

export const askForLabel = (label: string): string =>
  `This issue may have changed since it got the label \`${label}\`, so Harness has not started on it. If it is right as it now stands, remove the label and put the label again.`;

export const replacedBy = ({ number }: Pull): string => `Harness has begun again on a new branch, in #${number}.`;

export const refusal = (why: string): string => `Harness has not done that: ${quoted(why)}`;

export const givingUp = (why: string): string => paragraphs(`Harness has stopped: ${quoted(why)}.`, HOW_TO_ANSWER);

function inWords({ author, body, kind, place, hunk }: Remark): string {
  const what = {
    comment: "wrote",
    review: "wrote in a review",
    changes: "asked for changes",
    inline: `wrote on ${place}`,
  };
  const lines = hunk && `\n\nThe diff there:\n${abridge(hunk.split("\n").slice(-6).join("\n"), LONGEST.check)}`;
  return `${author} ${what[kind]}:\n${abridge(body.replace(/^\s*\/harness\s*/, ""), LONGEST.request)}${lines || ""}`;
}

/** No argument can carry a NUL. */
const forAgent = (parts: string[]): string => abridge(parts.join("\n\n"), LONGEST.told).replaceAll("\0", "\uFFFD");

export const tellRemarks = (remarks: Remark[]): string => forAgent(remarks.map(inWords));

export const tellIssue = ({ number, title, body }: Issue): string =>
  forAgent([`Issue ${number}: ${title}`, abridge(body, LONGEST.request)]);

export function tellChecks(failed: (Check & { output: string })[]): string {
  const inFull = ({ name, detail, output }: (typeof failed)[number]): string =>
    [`${name} failed.`, abridge(detail, LONGEST.check), output.slice(-LONGEST.check).toWellFormed()]
      .filter(Boolean)
      .join("\n");
  return forAgent(failed.map((check) => plain(inFull(check))));
}
