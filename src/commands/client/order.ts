import type { Order } from "../../queue/commands.ts";

/** The flags that `run` and `trigger` share. */
export interface OrderFlags {
  set?: Record<string, string>;
  /** The path of an event file to replay. */
  event?: string;
}

/** The run that this process is part of, if it is part of one. */
export function enclosingRun(): Order["parent"] {
  const { HARNESS_RUN_ID: id = "", HARNESS_NAME: harness } = process.env;
  return harness && /^[1-9]\d{0,14}$/.test(id) ? { id: Number(id), harness } : undefined;
}
