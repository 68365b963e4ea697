import type { LiveConfig } from "../config/live-config.ts";
import type { Transactor } from "../worker/transactor.ts";

/** What a source needs of serve. */
export interface SourceParts {
  config: LiveConfig;
  transactor: Transactor;
  /** Asks for a tick soon. Many requests make one tick. */
  wake(): void;
}
