import { MINUTE } from "../text/duration.ts";
import type { Schedule, Slots } from "./schedule.ts";

/** A slot noticed later than this after its time is missed. */
const GRACE = MINUTE;

/** Where a schedule stands: every slot up to `decided` has its account. */
export interface Position {
  anchor: number;
  decided: number;
}

/** Every slot that has come due, each in exactly one of the three. */
export interface Due {
  missed: Slots | null;
  /** Still in time, but a later slot is due too and they would only overlap. */
  overtaken: Slots | null;
  /** One run. It stands for several slots only when it catches up. */
  run: (Slots & { catchUp: boolean }) | null;
  last: number;
}

export function dueSlots(schedule: Schedule, position: Position, now: number, catchUp: boolean): Due | null {
  const { anchor, decided } = position;
  const late = schedule.between(decided, now - GRACE - 1, anchor);
  const fresh = schedule.between(late?.last ?? decided, now, anchor);
  const last = fresh?.last ?? late?.last;
  if (last === undefined) return null;

  if (late && catchUp) {
    const run = { count: late.count + (fresh?.count ?? 0), first: late.first, last, catchUp: true };
    return { missed: null, overtaken: null, run, last };
  }
  return {
    missed: late,
    overtaken: fresh && fresh.count > 1 ? schedule.between(fresh.first - 1, last - 1, anchor) : null,
    run: fresh && { count: 1, first: last, last, catchUp: false },
    last,
  };
}
