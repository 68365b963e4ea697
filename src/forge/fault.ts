/** How a forge refuses, or fails to answer. */

import { isRemoteDown } from "../git/fetch.ts";
import { UserError } from "../text/errors.ts";

export class ForgeFault extends UserError {
  /** The status with which the forge refused. Null when it is out of order or out of reach, which may pass by itself. */
  readonly status: number | null;

  constructor(message: string, status: number | null = null) {
    super(message);
    this.status = status;
  }
}

export const isOutage = (error: unknown): boolean =>
  error instanceof ForgeFault ? error.status === null : isRemoteDown(error);

/** For `catch`: a value in place of a refusal with one of these statuses. */
export const ifRefused =
  <T>(statuses: number[], value: T) =>
  (error: unknown): T => {
    if (error instanceof ForgeFault && statuses.includes(error.status ?? 0)) return value;
    throw error;
  };
