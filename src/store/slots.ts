import type { Position } from "../schedule/due.ts";
import { Queries } from "./database.ts";

export interface StoredSlot extends Position {
  harness: string;
  /** Which schedule the position is in. */
  signature: string;
  /** 0 once the harness has left the config. Its phase is kept in case it comes back. */
  armed: 0 | 1;
}

/** Stands for a harness in the slot of `[notify] digest`. No harness can have this name. */
export const DIGEST_SLOT = "/digest";

/** Where each schedule stands. */
export class Slots extends Queries {
  get(harness: string): StoredSlot | undefined {
    return this.db.get("SELECT * FROM slots WHERE harness = ?", harness);
  }

  all(): StoredSlot[] {
    return this.db.all("SELECT * FROM slots");
  }

  /** The latest time up to which a slot of an armed schedule has been decided; 0 when there is none. */
  latestDecided(): number {
    return this.db.value("SELECT max(decided) FROM slots WHERE armed = 1") ?? 0;
  }

  put(slot: StoredSlot): void {
    this.db.insert("slots", slot, "REPLACE");
  }
}
