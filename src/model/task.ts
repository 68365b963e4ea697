import type { RunInput } from "./input.ts";
import type { StopRequest } from "./reasons.ts";
import type { Run } from "./run.ts";

/** Why a task is in the queue. `limit` is a usage limit or a cap; `fault` is a shutdown, a reboot or an outside fault. */
export type WhyQueued = "new" | "later" | "retry" | "limit" | "fault" | "message";

export type Queued = { is: "queued"; notBefore: number; why: WhyQueued };

/** Nothing happens to a task in one of these states until a person acts. */
export type AtRest =
  | { is: "waiting"; for: "review" | "answer" | "failure" }
  | { is: "closed"; as: "done" | "accepted" | "rejected" | "failed" | "skipped" | "cancelled" };

export type TaskState = Queued | { is: "running" } | AtRest;

/** Work that somebody wants done. It outlives its runs. */
export interface Task {
  /** The number of its first run. */
  id: number;
  harness: string;
  input: RunInput;
  /** What the work is known by, such as an issue. No two open tasks have the same key. */
  key: string | null;
  /** The key that it was made with, which a rerun of it may have taken over. */
  firstKey: string | null;
  /** Added tasks with the same settings share one, as do all of a harness's other tasks. One that is kept back holds up only its lane. */
  lane: string;
  /** Its event's payload. */
  payloadId: number | null;
  /** What happens when it may not start. A slot is skipped, since another will come; so is a run that a person waits for. */
  whenBlocked: "skip" | "wait";
  state: TaskState;
  /** Its latest run, which is queued or running whenever the task is. */
  run: Run;
  /** The run that a later one goes on from: the latest that did any work. */
  workedRun: number | null;
  /** The process that is to start it or is watching it. A queued task with none is started by any serve. */
  owner: string | null;
  /** Its place in its harness's line, on the scale of run numbers. It keeps that place through retries. */
  place: number | null;
  /** How any process asks the owner to stop it. */
  stopRequest: StopRequest | null;
  /** How often its work has been cut short and continued. */
  interruptions: number;
  /** How many of its tries in a row have met an outside fault. */
  faults: number;
}

/** Whether it has something that no other task of its harness would make up for: parameters, an event or a message. */
export const hasInput = ({ input, run }: Task): boolean => Object.keys(input).length > 0 || run.replyTo !== null;

export const isQueuedFor = ({ state }: Task, ...reasons: WhyQueued[]): boolean =>
  state.is === "queued" && reasons.includes(state.why);

/** Whether it is running, and is to be closed once its run has stopped. A shutdown only puts a task off. */
export const isCancelled = ({ stopRequest }: Task): boolean => stopRequest !== null && stopRequest !== "shutdown";

export const waitsAfterFailure = ({ state }: Task): boolean => state.is === "waiting" && state.for === "failure";

/** When a queued task may start. It is 0 when nothing but its turn keeps it. */
export const notBeforeOf = ({ state }: Task): number => (state.is === "queued" ? state.notBefore : 0);
