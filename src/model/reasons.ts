/** Every reason that a record can end with, and what follows from it. */

interface Consequences {
  /** It may pass by itself, so `retries` covers it. */
  retried: boolean;
  /** When it befalls one role, the whole loop ends. Otherwise the next tick may get past it. */
  endsLoop: boolean;
  /** It counts towards `pause_after`, unless the record is a skip. */
  counted: boolean;
}

const YES = true;
const NO = false;
const row = (retried: boolean, endsLoop: boolean, counted: boolean): Consequences => ({ retried, endsLoop, counted });

// biome-ignore format: it reads as a table
export const REASONS = {
  //                 retried  ends a loop  counted
  exit:          row(YES,     NO,          YES),
  agent_error:   row(YES,     NO,          YES),
  no_answer:     row(YES,     NO,          YES),
  idle:          row(YES,     NO,          YES),
  check:         row(YES,     YES,         YES),
  runner:        row(YES,     YES,         YES),
  truncated:     row(NO,      NO,          YES),
  denied:        row(NO,      NO,          YES),
  max_turns:     row(NO,      NO,          YES),
  prompt:        row(NO,      YES,         YES),
  spawn:         row(NO,      YES,         YES),
  needs_login:   row(NO,      YES,         YES),
  budget:        row(NO,      YES,         YES),
  precondition:  row(NO,      YES,         YES),
  timeout:       row(NO,      YES,         YES),
  out_of_ticks:  row(NO,      YES,         YES),
  stalled:       row(NO,      YES,         YES),
  out_of_scope:  row(NO,      YES,         YES),
  needs_human:   row(NO,      YES,         NO),
  on_success:    row(NO,      YES,         YES),
  forge:         row(YES,     YES,         YES),
  publish:       row(NO,      YES,         NO),
  context:       row(NO,      YES,         YES),
  sandbox:       row(NO,      YES,         YES),
  memory:        row(NO,      YES,         YES),
  usage_limit:   row(NO,      YES,         NO),
  lost:          row(NO,      NO,          NO),
  operator:      row(NO,      YES,         NO),
  replaced:      row(NO,      YES,         NO),
  withdrawn:     row(NO,      YES,         NO),
  shutdown:      row(NO,      YES,         NO),
  overlap:       row(NO,      YES,         NO),
  paused:        row(NO,      YES,         NO),
  held:          row(NO,      YES,         NO),
  unreviewed:    row(NO,      YES,         NO),
  no_input:      row(NO,      YES,         NO),
  outside_hours: row(NO,      YES,         NO),
  queue_full:    row(NO,      YES,         NO),
  file_changing: row(NO,      YES,         NO),
} satisfies Record<string, Consequences>;

export type Reason = keyof typeof REASONS;
export type StopRequest = "operator" | "replaced" | "withdrawn" | "shutdown";
export type SetAside = "queue_full" | "file_changing";
type OnlySkips = "overlap" | "paused" | "held" | "unreviewed" | "no_input" | "outside_hours" | SetAside;
export type SkipReason = OnlySkips | "budget" | "precondition";
export type FailureReason = Exclude<Reason, StopRequest | OnlySkips | "timeout" | "idle" | "lost">;
