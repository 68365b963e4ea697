import { expect } from "bun:test";
import { parseSchedule } from "../../src/schedule/parse.ts";
import { DAY, MINUTE } from "../../src/text/duration.ts";
import { localDay } from "../../src/text/time.ts";

const accountOf = (harness, agent) => `${agent.kind} ${harness.env.ACCOUNT}`;
/** Counted from a Monday, in days of the local calendar. */
const weekOf = (now) => `week ${Math.floor((Date.parse(localDay(now)) / DAY + 3) / 7)}`;

/** Keeps books of its own on what is due, spent, held and paused, without looking at the store, and holds each start to them. */
export class Auditor {
  /** By harness, every slot that has come due. */
  slots = new Map();
  pausedByHand = new Set();
  /** The limits on runs at once that have been used to the full. */
  reached = new Set();
  #schedules = new Map();
  #spend = new Map();
  #holds = new Map();
  #started = new Set();

  /** A config comes into force. */
  arm(harnesses, now) {
    for (const [name, known] of this.#schedules) known.away ||= !harnesses.some((harness) => harness.name === name);
    for (const { name, schedule: spec } of harnesses.filter((harness) => harness.schedule)) {
      const known = this.#schedules.get(name);
      const schedule = parseSchedule(spec);
      if (known?.text !== JSON.stringify(spec))
        this.#schedules.set(name, { text: JSON.stringify(spec), schedule, anchor: now, next: schedule.next(now, now) });
      else if (known.away)
        Object.assign(known, { away: false, next: Math.max(known.next, schedule.next(now, known.anchor)) });
      if (!this.slots.has(name)) this.slots.set(name, []);
    }
  }

  /** serve has seen this time. */
  pass(now) {
    for (const [name, known] of this.#schedules) {
      for (; !known.away && known.next <= now; known.next = known.schedule.next(known.next, known.anchor))
        this.slots.get(name).push(known.next);
    }
  }

  starting({ run, harness, agent, settings }, alive, now) {
    const spent = (name, period = localDay(now)) => Number((this.#spend.get(`${period} ${name}`) ?? 0).toFixed(9));
    const automatic = run.trigger !== "manual" && run.trigger !== "reply";
    const siblings = alive.filter((other) => other.run.harness === run.harness).length;
    const inPool = alive.filter((other) => other.harness.runner?.name === harness.runner?.name).length;
    const breach = Object.entries({
      "for the second time": this.#started.has(run.id),
      "past max_parallel": siblings >= harness.maxParallel,
      "past max_concurrent": inPool >= (harness.runner ?? settings).maxConcurrent,
      "past its own cap": spent(run.harness) >= (harness.caps.daily ?? Infinity),
      "past the overall cap": spent("*") >= settings.caps.daily,
      "past its own weekly cap": spent(run.harness, weekOf(now)) >= (harness.caps.weekly ?? Infinity),
      "past the overall weekly cap": spent("*", weekOf(now)) >= settings.caps.weekly,
      "during a hold": automatic && this.#isHeld(harness, agent, now),
      "while paused": automatic && this.pausedByHand.has(run.harness),
      "past its retries": run.attempt > harness.retries + 1,
    }).find(([, holds]) => holds);
    if (breach) throw new Error(`run ${run.id} of ${run.harness} started ${breach[0]}`);
    this.#started.add(run.id);
    if (siblings > 0 && siblings + 1 === harness.maxParallel) this.reached.add("max_parallel");
    if (inPool + 1 === (harness.runner ?? settings).maxConcurrent) this.reached.add(harness.runner?.name ?? "local");
    if (alive.length >= settings.maxConcurrent) this.reached.add("more than one pool holds");
  }

  /** A fallback takes over within the run. */
  takingOver({ run, harness, agent }, now) {
    if (this.#isHeld(harness, agent, now)) throw new Error(`a fallback took over run ${run.id} during its hold`);
  }

  /** The user has lifted the holds on the harness's agents. */
  lifted(harness) {
    for (const agent of [harness.agent, ...harness.fallbacks]) this.#holds.delete(accountOf(harness, agent));
  }

  #isHeld(harness, agent, now) {
    return now < this.#holds.get(accountOf(harness, agent))?.until;
  }

  ended({ run, harness, agent }, { verdict, findings }, now) {
    for (const key of [run.harness, "*"].flatMap((name) => [`${localDay(now)} ${name}`, `${weekOf(now)} ${name}`]))
      this.#spend.set(key, (this.#spend.get(key) ?? 0) + (findings?.costUsd ?? 0));

    const account = accountOf(harness, agent);
    const hold = this.#holds.get(account);
    if (verdict.outcome === "success" && hold?.since <= run.startedAt) this.#holds.delete(account);
    if (!verdict.limit) return;
    const { resetsAt } = verdict.limit;
    const until = resetsAt > now ? resetsAt : hold?.until > now ? hold.until : now + 15 * MINUTE;
    this.#holds.set(account, { since: now, until });
  }

  /** `records` are all that there are, oldest first. */
  checkAccounts(records) {
    const byHarness = Map.groupBy(records, (run) => run.harness);
    for (const [name, slots] of this.slots) expectAccounted(byHarness.get(name) ?? [], slots);
  }
}

/** Laid end to end, a harness's records must cover its slots with no gap and no overlap. */
export function expectAccounted(records, slots) {
  let covered = 0;
  for (const run of records.filter(({ trigger }) => trigger === "schedule" || trigger === "catch_up")) {
    if (run.dueAt !== slots[covered]) throw new Error(`the slot ${slots[covered]} is next, not ${JSON.stringify(run)}`);
    covered += run.count;
  }
  expect(covered).toBe(slots.length);
}
