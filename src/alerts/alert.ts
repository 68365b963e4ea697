import type { AlertEvent } from "../config/notify.ts";
import type { Flag, ProofView } from "../model/flags.ts";
import { abridge, oneLine, plain } from "../text/plain.ts";
import { rfc3339 } from "../text/time.ts";

/** What a notifier is sent, as JSON. */
export interface Alert extends Partial<ProofView> {
  event: AlertEvent | "digest";
  time: string;
  /** Null for a config error and for the digest. */
  harness: string | null;
  run_id: number | null;
  reason: string | null;
  /** Which harness and why, in one line. */
  summary: string;
  /** The agent's last words. */
  answer: string | null;
  /** The run's. */
  branch: string | null;
  cost_usd: number | null;
  flags?: Flag[];
  /** The harness's. */
  workdir: string | null;
  /** The command to run next. */
  next: string;
  /** All of the above, for a person. */
  text: string;
}

type Details = Pick<
  Alert,
  "run_id" | "reason" | "answer" | "branch" | "cost_usd" | "workdir" | "flags" | keyof ProofView
>;
export type AlertFacts = Pick<Alert, "harness" | "summary" | "next"> & Partial<Details>;

export function alertOf(event: Alert["event"], facts: AlertFacts, now: number): Alert {
  const { harness, next, run_id = null, reason = null, answer = null } = facts;
  const { branch = null, cost_usd = null, workdir = null, flags = [], proof, proof_summary } = facts;
  const summary = abridge(oneLine(facts.summary), 600);
  const words = answer && abridge(indented(answer), 1000);
  const lines = [
    `harness: ${summary}`,
    words && !summary.includes(words) && `Last words: ${words}`,
    branch && `Branch: ${oneLine(branch)}`,
    ...flags.map(({ message }) => !summary.includes(oneLine(message)) && `Flag: ${abridge(oneLine(message), 400)}`),
    proof_summary && `Proof: ${abridge(oneLine(proof_summary), 400)}`,
    `Next: ${next}`,
  ];
  const text = lines.filter(Boolean).join("\n");
  const details = {
    answer,
    branch,
    cost_usd,
    workdir,
    ...((branch || flags.length > 0) && { flags, proof, proof_summary }),
  };
  return { event, time: rfc3339(now), harness, run_id, reason, summary, ...details, next, text };
}

/** Each line but the first is indented, so that an agent cannot pass one off as the alert's own `Next:`. */
function indented(answer: string): string {
  const lines = plain(answer)
    .trim()
    .split(/[\n\u2028\u2029]/);
  return lines
    .map((line) => line.trimEnd())
    .filter(Boolean)
    .join("\n  ");
}

export const parseAlert = (payload: string): Alert => JSON.parse(payload);
