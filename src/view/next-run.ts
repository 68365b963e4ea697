/** When a one-shot runs next, as far as that can be known beforehand. */

import type { OneShot } from "../config/model.ts";
import type { Task } from "../model/task.ts";
import { notBeforeOf } from "../model/task.ts";
import { isOpen, nextChange } from "../schedule/hours.ts";
import { parseSchedule, signatureOf } from "../schedule/parse.ts";
import type { Schedule } from "../schedule/schedule.ts";
import type { Standing } from "../store/standings.ts";
import type { Store } from "../store/store.ts";
import type { LineSummary } from "./events-view.ts";

/** A schedule that falls outside the operating hours so many times in a row is taken never to fall inside them. */
const MOST_CLOSED_STRETCHES = 100;

/** `time`, or the first moment after it that is inside the hours. */
export const openingAt = (hours: string | null, time: number): number =>
  hours === null || isOpen(hours, time) ? time : nextChange(hours, time);

/** The schedule's first slot after `after` that is inside the hours. */
export function nextOpenSlot(schedule: Schedule, hours: string | null, after: number, anchor: number): number | null {
  let time = schedule.next(after, anchor);
  for (let stretches = 0; time !== null && stretches < MOST_CLOSED_STRETCHES; stretches++) {
    const opening = openingAt(hours, time);
    if (opening === time) return time;
    time = schedule.next(opening - 1, anchor);
  }
  return null;
}

/** When the schedule fires next after `after`, by the stored phase where there is one. */
export function nextFiring(harness: OneShot, store: Store, after: number, now = after): number | null {
  const { name, schedule, operatingHours } = harness;
  if (!schedule) return null;
  const stored = store.slots.get(name);
  const slot = stored?.signature === signatureOf(schedule) ? stored : { anchor: now, decided: -Infinity };
  return nextOpenSlot(parseSchedule(schedule), operatingHours, Math.max(after, slot.decided), slot.anchor);
}

export interface Prospects {
  now: number;
  standing: Standing;
  heldUntil: number | null;
  /** 0 when no cap is used up. */
  cappedUntil: number;
  /** The tasks that a process has queued. */
  queued: Task[];
  line: LineSummary;
}

export function nextRunTime(harness: OneShot, store: Store, prospects: Prospects): number | null {
  const { now, standing, heldUntil, cappedUntil, queued, line } = prospects;
  if ((standing.paused && standing.paused !== "failures") || harness.error !== null) return null;
  const retries = queued
    .filter((task) => notBeforeOf(task) > 0 && (task.whenBlocked === "wait" || notBeforeOf(task) >= cappedUntil))
    .map((task) => Math.max(notBeforeOf(task), cappedUntil));
  // The retries take every place, so a slot before the first retry would be skipped as an overlap.
  if (retries.length >= harness.maxParallel) return Math.min(...retries);
  const dayOfPauseEnds = standing.paused ? new Date(standing.pausedAt ?? now).setHours(24, 0, 0, -1) : 0;
  const free = Math.max(now, heldUntil ?? 0, dayOfPauseEnds);
  const startFrom = (time: number): number => openingAt(harness.operatingHours, Math.max(time, free, cappedUntil));

  const isOwed = heldUntil !== null && line.release && !standing.paused;
  const times = [
    ...retries,
    isOwed ? startFrom(heldUntil) : nextFiring(harness, store, Math.max(free, cappedUntil - 1), now),
    // An event that waits only for its turn has no time of its own.
    ...[line.front[0], line.later[0], line.release].map((task) => task && startFrom(notBeforeOf(task))),
  ].filter((time): time is number => typeof time === "number" && time > now);
  return times.length > 0 ? Math.min(...times) : null;
}

/** The first `count` firings after the time `from`. */
export interface Range {
  from: number;
  count: number;
}

/** RFC 3339 has four digits for the year. */
const END_OF_TIME = Date.UTC(10_000, 0);

export function timesIn({ from, count }: Range, next: (after: number) => number | null): number[] {
  const times = [];
  for (let time = next(from); time !== null && time < END_OF_TIME && times.length < count; time = next(time))
    times.push(time);
  return times;
}
