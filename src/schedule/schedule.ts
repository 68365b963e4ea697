/** A schedule as the user wrote it. */
export interface ScheduleSpec {
  expression: string;
  /** Null is the local zone. */
  timezone: string | null;
}

/** A run of consecutive slots. */
export interface Slots {
  count: number;
  first: number;
  last: number;
}

/** Times are epoch milliseconds. `anchor` is when the schedule was armed, which sets the phase of `@every`. */
export interface Schedule {
  /** The first slot strictly after `after`, or null when there is none. */
  next(after: number, anchor: number): number | null;
  /** The slots in (`after`, `until`], without visiting each. */
  between(after: number, until: number, anchor: number): Slots | null;
  /** Short enough for a column, where the expression allows. */
  words(): string;
}
