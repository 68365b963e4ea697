import type { Message } from "../model/continuation.ts";
import type { Database } from "./database.ts";

export interface StoredMessage extends Message {
  /** It is meant for a run with a higher number than this. */
  after: number;
  /** It is `new` until a run has worked with it, and `withdrawn` if its task came to rest before that. */
  state: "new" | "heard" | "withdrawn";
}

/** What has been said to and by each task's agent. */
export class Messages {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add(task: number, after: number, { from, text }: Message): void {
    this.#db.insert("messages", { task, after, author: from, text, state: "new" });
  }

  /** Oldest first. */
  of(task: number): StoredMessage[] {
    return this.#db.all('SELECT after, author AS "from", text, state FROM messages WHERE task = ? ORDER BY id', task);
  }

  /** Whether the user has said something, since the run `after` was queued, that no run has worked with. */
  hasNewReply(task: number, after = 0): boolean {
    const sql = "SELECT 1 FROM messages WHERE task = ? AND after >= ? AND state = 'new' AND author = 'user'";
    return this.#db.get(sql, task, after) !== undefined;
  }

  /** Settles the new messages that the run was given. */
  mark(task: number, run: number, state: "heard" | "withdrawn"): void {
    this.#db.run("UPDATE messages SET state = ? WHERE task = ? AND after < ? AND state = 'new'", state, task, run);
  }
}
