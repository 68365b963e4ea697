import type { Adapter, AgentEvent, ErrorEvent } from "../../agents/adapter.ts";
import { errorEvent, faultOfStop } from "../../agents/faults.ts";
import { parseObject } from "../../agents/json.ts";
import { statedReset } from "../../agents/reset-time.ts";
import { LineReader } from "../../platform/line-reader.ts";
import type { Mask } from "../../platform/mask.ts";
import { abridge } from "../../text/plain.ts";
import { type Activity, abridgeResult } from "../activity.ts";
import { lastWords } from "./judge.ts";
import type { Pricer } from "./prices.ts";
import { addSpend, answerOf, type Complaint, emptyTally, type Tally } from "./tally.ts";

const LONGEST_ANSWER = 16_000;
const LONGEST_SHOWN = 64 * 1024;
const LONGEST_DETAIL = 500;
const STDERR_KEPT = 4000;

export interface Reading {
  /** Whose stream the output is; undefined for a plain program. */
  adapter?: Adapter;
  mask: Mask;
  price?: Pricer;
  /** When the output is taken to have been written, for a notice such as "resets in 2 hours". */
  now(): number;
  longestAnswer?: number;
}

/** A step's answer with nothing left out and nothing masked. It is read again from the log, since no tally holds that. */
export function unmaskedAnswer(stdoutPath: string, adapter: Adapter | undefined): string {
  const again = new Transcript(emptyTally(), { adapter, mask: (text) => text, now: Date.now, longestAnswer: Infinity });
  const log = new LineReader(stdoutPath);
  for (let lines = log.read(true); lines !== ""; lines = log.read(true)) {
    again.stdout(lines);
    again.takeActivity();
  }
  again.close();
  return answerOf(again.tally);
}

/** Folds output into a tally, and collects what is worth showing. */
export class Transcript {
  readonly tally: Tally;
  readonly #adapter: Adapter | undefined;
  readonly #mask: Mask;
  readonly #price: Pricer | undefined;
  readonly #now: () => number;
  readonly #longestAnswer: number;
  #shown: Activity[] = [];
  /** The end of stderr as it was written, which is never stored. */
  #unmaskedStderr: string;

  constructor(tally: Tally, { adapter, mask, price, now, longestAnswer = LONGEST_ANSWER }: Reading) {
    this.tally = tally;
    this.#adapter = adapter;
    this.#mask = mask;
    this.#price = price;
    this.#now = now;
    this.#longestAnswer = longestAnswer;
    this.#unmaskedStderr = tally.stderr;
  }

  /** Takes whole lines. `afterEvents` is called after each line that held events. */
  stdout(lines: string, afterEvents: () => void = () => {}): void {
    let plainFrom = 0;
    // Only a line shaped like an object is looked at, so a flood of anything else costs one scan.
    for (const match of this.#adapter?.read ? lines.matchAll(/(?<![^\n])\{ *"[^\n]*\}[ \t\r]*(?:\n|$)/g) : []) {
      const object = parseObject(match[0]);
      const events = object && this.#adapter?.read?.(object, this.tally.memo);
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
    const rest = this.#withoutLog(lines);
    const text = this.#mask(rest);
    this.tally.stderr = (this.tally.stderr + text.slice(-STDERR_KEPT)).slice(-STDERR_KEPT);
    if (this.#adapter && rest !== "") {
      this.#unmaskedStderr = (this.#unmaskedStderr + rest.slice(-STDERR_KEPT)).slice(-STDERR_KEPT);
      const { fault, resetsAt, model } = this.#complaint(errorEvent(lastWords(this.#unmaskedStderr)));
      this.tally.lastComplaint = { fault, resetsAt, model };
    }
    // Agents with a stream chatter on stderr even when all is well.
    if (!this.#adapter?.read) this.#shown.push({ type: "output", text: abridge(text, LONGEST_SHOWN) });
  }

  side(records: string[]): void {
    for (const record of records)
      for (const event of this.#adapter?.readSide?.(parseObject(record) ?? {}, this.tally.memo) ?? [])
        this.#fold(event);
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

  /** Folds in the lines of the CLI's log, and returns the others. */
  #withoutLog(lines: string): string {
    const readLog = this.#adapter?.readLog;
    if (!readLog) return lines;
    return lines.replace(/[^\n]+\n?/g, (line) => {
      const events = readLog(line, this.#now());
      for (const event of events ?? []) this.#fold(event);
      return events ? "" : line;
    });
  }

  #complaint({ fault, message, resetsAt, model }: ErrorEvent): Complaint {
    const notice = fault === "usage_limit" ? abridge(message, STDERR_KEPT) : "";
    const stated = statedReset(notice, this.#now(), this.tally.timezone);
    return { fault, message: this.#clip(message, 2000), resetsAt: resetsAt || stated, model };
  }

  #plain(lines: string): void {
    // Once it has shown a stream, the rest is line types that mean nothing here.
    if (lines === "" || this.tally.structured) return;
    const text = this.#mask(lines);
    this.tally.stdout = abridge(this.tally.stdout + text, this.#longestAnswer);
    this.#shown.push({ type: "output", text: abridge(text, LONGEST_SHOWN) });
  }

  #clip(text: string, limit = LONGEST_DETAIL): string {
    return abridge(this.#mask(text), limit);
  }

  #asAnswer(text: string): string {
    return this.#clip((this.tally.firstPart ?? "") + text, this.#longestAnswer);
  }

  #say(text: string): void {
    if (text.trim() === "") return;
    Object.assign(this.tally, { answer: this.#asAnswer(text), turnUsed: true, isSilent: false });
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
      tally.draft = this.#clip(tally.draft + event.text, this.#longestAnswer);
      return;
    }
    if (event.type === "text" && event.text) tally.draft = "";
    // A log may tell of these in the midst of a message.
    if (!["call", "stop", "quota"].includes(event.type)) this.#finishDraft();
    switch (event.type) {
      case "session":
        // An id that had to be masked or cut names no session.
        if (event.id && this.#clip(event.id) === event.id) tally.sessionId = event.id;
        break;
      case "turn":
        // A turn that came to nothing, such as a retried request, is not counted twice.
        if (tally.turnUsed) tally.turns++;
        Object.assign(tally, { turnUsed: false, error: null, sleep: null, awaited: null, ended: false });
        break;
      case "text":
        this.#say(event.text);
        break;
      case "continued":
        tally.firstPart = tally.isSilent ? "" : tally.answer;
        break;
      case "stop":
        // A good reason is one of a few fixed words, and masking it would make it a bad one.
        tally.stopReason = (faultOfStop(event.reason) ? this.#clip(event.reason) : event.reason) || tally.stopReason;
        break;
      case "dead server":
        if (tally.servers?.includes(event.name)) tally.deadServer = event.name;
        this.#shown.push({ type: "notice", text: this.#clip(`the MCP server "${event.name}" did not start`) });
        break;
      case "tool":
        Object.assign(tally, { turnUsed: true, usedTools: true, isSilent: true, firstPart: "" });
        this.#shown.push({ type: "tool", name: this.#clip(event.name), text: this.#clip(event.detail) });
        break;
      case "result":
        this.#shown.push({ ...event, text: abridgeResult(this.#mask(event.text)) });
        break;
      case "denied":
        if (tally.denied.length < 10) tally.denied.push(this.#clip(event.what, 200));
        this.#shown.push({ type: "denied", text: this.#clip(event.what) });
        break;
      case "usage":
      case "call":
      case "total":
        tally.turnUsed ||= event.type === "usage" && event.tokens.output > 0;
        addSpend(tally, event, this.#price);
        break;
      case "quota": {
        const { name, usedPercent, resetsAt, readAt = this.#now() } = event;
        const others = tally.quota?.filter((window) => window.name !== name) ?? [];
        tally.quota = [...others, { name, usedPercent, resetsAt, readAt }];
        break;
      }
      case "uncounted":
        tally.hasUncounted = true;
        break;
      case "notice":
        this.#shown.push({ type: "notice", text: this.#clip(event.text) });
        break;
      case "error":
        tally.error = merged(tally.error, this.#complaint(event));
        tally.sleep = null;
        break;
      case "sleep":
        tally.sleep = { error: this.#complaint(event.error), patienceMs: event.patienceMs };
        this.#shown.push({ type: "notice", text: tally.sleep.error.message });
        break;
      case "wake":
        tally.sleep = null;
        break;
      case "pending":
        if (event.what === null) delete tally.pending[event.kind];
        else tally.pending[event.kind] = this.#clip(event.what);
        break;
      case "end":
        if (event.answer && this.#asAnswer(event.answer) !== tally.answer) this.#say(event.answer);
        tally.firstPart = "";
        tally.isSilent &&= !event.answer;
        tally.awaited = Object.values(tally.pending).join(" and ") || null;
        tally.ended = tally.awaited === null;
        if (tally.awaited) this.#shown.push({ type: "notice", text: `waiting for ${tally.awaited}` });
        break;
    }
  }
}

/** A CLI may name the fault on one line, and give only its wording, or nothing at all, on the next. */
function merged(earlier: Complaint | null, later: Complaint): Complaint {
  if (!earlier || (later.fault !== "agent_error" && later.fault !== earlier.fault)) return later;
  return {
    fault: earlier.fault,
    message: later.message || earlier.message,
    resetsAt: later.resetsAt ?? earlier.resetsAt,
    model: earlier.model ?? later.model,
  };
}
