import type { Adapter, AgentEvent, Fault, Tokens } from "../../agents/adapter.ts";
import { parseObject } from "../../agents/json.ts";
import { abridge } from "../../text/plain.ts";
import type { Activity } from "../activity.ts";
import type { Mask } from "../environment.ts";

export const LONGEST_ANSWER = 16_000;
const LONGEST_SHOWN = 64 * 1024;
const LONGEST_DETAIL = 500;
const STDERR_KEPT = 4000;

/** All that a process's output has shown so far: bounded, masked, and plain enough to keep as JSON. */
export interface Tally {
  /** Whether any line was an event that the adapter knows. */
  structured: boolean;
  sessionId: string | null;
  /** The agent's last whole message. */
  answer: string;
  /** A message that is still arriving in parts. */
  draft: string;
  turns: number;
  /** Whether the model has done anything since the last turn began. */
  turnUsed: boolean;
  usedTools: boolean;
  /** The model that the stream says is answering. */
  model: string | null;
  /** The best figure so far: a running sum, until the CLI gives its own total. */
  tokens: Tokens | null;
  /** The same tokens by model, where the stream tells models apart. */
  tokensByModel: Record<string, Tokens> | null;
  /** Dollars that the CLI itself has reported, and how many of `tokens` have been used since that figure. */
  reportedUsd: number | null;
  tokensSinceReported: Tokens | null;
  /** Which figure covers the whole session, and so earlier runs too when the session was continued. */
  sessionWide: { usd: boolean; tokens: boolean };
  /** With a usage limit on one model alone: a lower-case part of its name, such as `opus`. */
  limitedModel: string | null;
  denied: string[];
  error: { fault: Fault; message: string } | null;
  resetsAt: number | null;
  /** Whether the final event has come. */
  ended: boolean;
  /** The two ends of the stdout that was not events, and the end of stderr. */
  stdout: string;
  stderr: string;
}

export const emptyTally = (): Tally => ({
  structured: false,
  sessionId: null,
  answer: "",
  draft: "",
  turns: 0,
  turnUsed: true,
  usedTools: false,
  model: null,
  tokens: null,
  tokensByModel: null,
  reportedUsd: null,
  tokensSinceReported: null,
  sessionWide: { usd: false, tokens: false },
  limitedModel: null,
  denied: [],
  error: null,
  resetsAt: null,
  ended: false,
  stdout: "",
  stderr: "",
});

export const answerOf = (tally: Tally): string => (tally.structured ? tally.answer : tally.stdout).trim();

/** Folds output into a tally, and collects what is worth showing. */
export class Transcript {
  readonly tally: Tally;
  readonly #read: Adapter["read"];
  readonly #mask: Mask;
  #shown: Activity[] = [];

  constructor(tally: Tally, adapter: Adapter | undefined, mask: Mask) {
    this.tally = tally;
    this.#read = adapter?.read;
    this.#mask = mask;
  }

  /** Takes whole lines. `afterEvents` is called after each line that held events. */
  stdout(lines: string, afterEvents: () => void = () => {}): void {
    let plainFrom = 0;
    // Only a line shaped like an object is looked at, so a flood of anything else costs one scan.
    for (const match of this.#read ? lines.matchAll(/(?<![^\n])\{ *"[^\n]*\}[ \t\r]*(?:\n|$)/g) : []) {
      const object = parseObject(match[0]);
      const events = object && this.#read?.(object);
      if (!events) continue;
      this.#plain(lines.slice(plainFrom, match.index));
      plainFrom = match.index + match[0].length;
      this.tally.structured = true;
      for (const event of events) this.#fold(event);
      afterEvents();
    }
    this.#plain(lines.slice(plainFrom));
  }

  stderr(lines: string): void {
    const text = this.#mask(lines);
    this.tally.stderr = (this.tally.stderr + text.slice(-STDERR_KEPT)).slice(-STDERR_KEPT);
    // Agents with a stream chatter on stderr even when all is well.
    if (!this.#read) this.#shown.push({ type: "output", text: abridge(text, LONGEST_SHOWN) });
  }

  /** Call when the output has ended. */
  close(): void {
    this.#finishDraft();
  }

  /** What has become worth showing since the last call. */
  takeActivity(): Activity[] {
    const shown = this.#shown;
    this.#shown = [];
    return shown;
  }

  #plain(lines: string): void {
    // Once it has shown a stream, the rest is line types that mean nothing here.
    if (lines === "" || this.tally.structured) return;
    const text = this.#mask(lines);
    this.tally.stdout = abridge(this.tally.stdout + text, LONGEST_ANSWER);
    this.#shown.push({ type: "output", text: abridge(text, LONGEST_SHOWN) });
  }

  #clip(text: string, limit = LONGEST_DETAIL): string {
    return abridge(this.#mask(text), limit);
  }

  #say(text: string): void {
    if (text.trim() === "") return;
    this.tally.answer = this.#clip(text, LONGEST_ANSWER);
    this.tally.turnUsed = true;
    this.#shown.push({ type: "text", text: this.#clip(text, LONGEST_SHOWN) });
  }

  #finishDraft(): void {
    this.#say(this.tally.draft);
    this.tally.draft = "";
  }

  #fold(event: AgentEvent): void {
    const { tally } = this;
    if (event.type === "text" && event.partial) {
      // Masked whole, since a secret may span parts.
      tally.draft = this.#clip(tally.draft + event.text, LONGEST_ANSWER);
      return;
    }
    this.#finishDraft();
    switch (event.type) {
      case "session":
        tally.sessionId = this.#clip(event.id) || tally.sessionId;
        break;
      case "turn":
        // A turn that came to nothing, such as a retried request, is not counted twice.
        if (tally.turnUsed) tally.turns++;
        Object.assign(tally, { turnUsed: false, error: null, ended: false });
        break;
      case "text":
        this.#say(event.text);
        break;
      case "tool":
        Object.assign(tally, { turnUsed: true, usedTools: true });
        this.#shown.push({ type: "tool", name: this.#clip(event.name), text: this.#clip(event.detail) });
        break;
      case "denied":
        if (tally.denied.length < 10) tally.denied.push(this.#clip(event.what, 200));
        this.#shown.push({ type: "denied", text: this.#clip(event.what) });
        break;
      case "usage": {
        const { input, output } = tally.tokens ?? { input: 0, output: 0 };
        tally.tokens = { input: input + event.tokens.input, output: output + event.tokens.output };
        tally.turnUsed ||= event.tokens.output > 0;
        if (event.costUsd !== undefined) tally.reportedUsd = (tally.reportedUsd ?? 0) + event.costUsd;
        tally.reportedUsd = event.totalCostUsd ?? tally.reportedUsd;
        break;
      }
      case "notice":
        this.#shown.push({ type: "notice", text: this.#clip(event.text) });
        break;
      case "error": {
        // A CLI may name the fault on one line and give only its wording on the next.
        const fault = event.fault === "agent_error" ? (tally.error?.fault ?? event.fault) : event.fault;
        tally.error = { fault, message: this.#clip(event.message, 2000) };
        tally.resetsAt = event.resetsAt ?? tally.resetsAt;
        break;
      }
      case "end":
        if (event.answer && this.#clip(event.answer, LONGEST_ANSWER) !== tally.answer) this.#say(event.answer);
        tally.ended = true;
        break;
    }
  }
}
