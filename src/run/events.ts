import type { Alert } from "../alerts/alert.ts";
import type { Run } from "../store/run.ts";
import type { Activity } from "./activity.ts";

/** What a process that runs harnesses has to tell whoever is looking. */
export type RunEvent =
  /** A record was made, or its outcome changed. */
  | { type: "run"; run: Run }
  | { type: "activity"; run: Run; activity: Activity }
  /** `letter` is its place in the outbox, when it is to be sent. */
  | { type: "alert"; alert: Alert; letter: number | null }
  | { type: "info" | "warning" | "error"; harness?: string; message: string };
