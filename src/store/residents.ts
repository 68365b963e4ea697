import type { ProcessTree } from "../platform/process-tree.ts";
import { Queries, selecting } from "./database.ts";

export type ResidentState = "stopped" | "running" | "restarting" | "failed";

export interface ResidentRecord {
  /** What the user asked for by hand, against the config, and what `enabled` was then. */
  wish: { action: "start" | "stop"; enabled: boolean | null } | null;
  state: ResidentState;
  changedAt: number | null;
  /** How it last ended by itself. */
  message: string | null;
  /** Short lives in a row. */
  failures: number;
  needsRestart: boolean;
  /** Kept until all of it is known to be gone. */
  tree: ProcessTree | null;
  /** The serve that `state` is true under. */
  owner: string | null;
}

interface Row extends Omit<ResidentRecord, "wish" | "needsRestart" | "tree"> {
  wish: "start" | "stop" | null;
  wishedUnder: 0 | 1 | null;
  needsRestart: 0 | 1;
  tree: string | null;
}

const FRESH: ResidentRecord = {
  wish: null,
  state: "stopped",
  changedAt: null,
  message: null,
  failures: 0,
  needsRestart: false,
  tree: null,
  owner: null,
};
const FIELDS = selecting("wish, wishedUnder, state, changedAt, message, failures, needsRestart, tree, owner");

/** How each resident stands, and the profile that the user chose. */
export class Residents extends Queries {
  names(): string[] {
    return this.db.column("SELECT harness FROM residents");
  }

  get(harness: string): ResidentRecord {
    const row = this.db.get<Row>(`SELECT ${FIELDS} FROM residents WHERE harness = ?`, harness);
    if (!row) return FRESH;
    const { wish, wishedUnder, needsRestart, tree, ...rest } = row;
    return {
      ...rest,
      wish: wish && { action: wish, enabled: wishedUnder === null ? null : wishedUnder === 1 },
      needsRestart: needsRestart === 1,
      tree: tree === null ? null : (JSON.parse(tree) as ProcessTree),
    };
  }

  update(harness: string, patch: Partial<ResidentRecord>): void {
    const before = this.get(harness);
    const after = { ...before, ...patch };
    if (JSON.stringify(after) === JSON.stringify(before)) return;
    const { wish, tree, ...rest } = after;
    const stored = {
      wish: wish?.action ?? null,
      wishedUnder: wish?.enabled ?? null,
      tree: tree && JSON.stringify(tree),
    };
    this.db.insert("residents", { harness, ...rest, ...stored }, "REPLACE");
  }

  forget(harness: string): void {
    this.db.run("DELETE FROM residents WHERE harness = ?", harness);
  }

  chosenProfile(): string | undefined {
    return this.db.value<string>("SELECT name FROM chosen_profile");
  }

  chooseProfile(name: string): void {
    this.db.insert("chosen_profile", { id: 1, name }, "REPLACE");
  }
}
