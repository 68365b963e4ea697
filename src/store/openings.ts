import type { ProcessId } from "../platform/process-table.ts";
import { Queries } from "./database.ts";

/** A task's worktree that `harness open` has made. Until it is put away, no run works on the task and nothing is decided. */
export interface Opening {
  task: number;
  /** The run whose work is in it. */
  run: number;
  site: Record<"repository" | "prefix" | "branch" | "start" | "path" | "owner", string> & { target: string | null };
  /** Null while the folder is being made or removed, when what it lacks is not the user's doing. */
  made: { gitFolder: string; snapshot: string } | null;
  /** Each `harness open` that has entered it, and that one's shell. */
  users: ProcessId[];
}

export class Openings extends Queries {
  save(opening: Opening): void {
    this.db.insert("openings", { task: opening.task, json: JSON.stringify(opening) }, "REPLACE");
  }

  delete(task: number): void {
    this.db.run("DELETE FROM openings WHERE task = ?", task);
  }

  get(task: number): Opening | undefined {
    const row = this.db.get<{ json: string }>("SELECT json FROM openings WHERE task = ?", task);
    return row && JSON.parse(row.json);
  }

  all(): Opening[] {
    return this.db.column("SELECT json FROM openings").map((json) => JSON.parse(json));
  }
}
