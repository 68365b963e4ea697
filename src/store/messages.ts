import type { Message } from "../model/continuation.ts";
import { Queries } from "./database.ts";

export interface StoredMessage extends Message {
  /** The message is for runs with a higher number than this. */
  after: number;
  /** It is `new` until a run has worked with it, and `withdrawn` if its task came to rest before that. */
  state: "new" | "heard" | "withdrawn";
  /** The run with whose end it ceased to be new. */
  settledBy: number | null;
}

/** What has been said to and by each task's agent. */
export class Messages extends Queries {
  /** An agent's own message counts as heard at once, so that no run is given it as news. */
  add(task: number, after: number, { from, text }: Message): void {
    this.db.insert("messages", { task, after, author: from, text, state: from === "agent" ? "heard" : "new" });
  }

  /** Oldest first. */
  of(task: number): StoredMessage[] {
    const columns = 'after, author AS "from", text, state, settled_by AS settledBy';
    return this.db.all(`SELECT ${columns} FROM messages WHERE task = ? ORDER BY id`, task);
  }

  /** Whether a reply has come, since the run `after` was queued, that no run has worked with. */
  hasNewReply(task: number, after = 0): boolean {
    const sql =
      "SELECT 1 FROM messages WHERE task = ? AND after >= ? AND state = 'new' AND author IN ('user', 'forge', 'ci')";
    return this.db.get(sql, task, after) !== undefined;
  }

  /** Notes that the run, which is starting, is also given the messages that came while it was queued. */
  giveTo(task: number, run: number): void {
    this.db.run("UPDATE messages SET after = ?2 - 1 WHERE task = ?1 AND after >= ?2 AND state = 'new'", task, run);
  }

  /** Withdraws the messages that have come since the run was queued, and that it has not been given. */
  withdrawSince(task: number, run: number): void {
    this.db.run("UPDATE messages SET state = 'withdrawn' WHERE task = ? AND after >= ? AND state = 'new'", task, run);
  }

  /** Settles the new messages that the run was given. */
  mark(task: number, run: number, state: "heard" | "withdrawn"): void {
    const sql = "UPDATE messages SET state = ?1, settled_by = ?3 WHERE task = ?2 AND after < ?3 AND state = 'new'";
    this.db.run(sql, state, task, run);
  }
}
