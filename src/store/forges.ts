import { Queries, selecting } from "./database.ts";

/** How serve's last look at the forge of one checkout went. */
export interface Poll {
  /** As `checkoutKey` gives it. */
  checkout: string;
  /** `HOST/OWNER/NAME`, and whose the token is. Each is null while it is not known. */
  repository: string | null;
  user: string | null;
  /** How many labelled issues `max_queued` has kept out. */
  untaken: number;
  /** When the forge last answered. */
  polledAt: number | null;
  problem: string | null;
  failingSince: number | null;
  alertedAt: number | null;
  /** Set while the forge is out of reach. It lapses, so that no task waits for a poll that nobody will make. */
  downUntil: number | null;
}

const SELECT = `SELECT ${selecting("checkout, repository, user, untaken, polledAt, problem, failingSince, alertedAt, downUntil")} FROM forge_polls`;

/** What is remembered of forges, so that no label, comment or failed check is acted on twice. */
export class Forges extends Queries {
  isMarked(mark: string): boolean {
    return this.db.get("SELECT 1 FROM forge_marks WHERE mark = ?", mark) !== undefined;
  }

  /** A mark is deleted with its task. One with no task is never deleted. */
  mark(mark: string, task: number | null): void {
    this.db.insert("forge_marks", { mark, task }, "REPLACE");
  }

  unmark(mark: string): void {
    this.db.run("DELETE FROM forge_marks WHERE mark = ?", mark);
  }

  lastPoll(checkout: string): Poll | undefined {
    return this.db.get(`${SELECT} WHERE checkout = ?`, checkout);
  }

  putPoll(poll: Poll): void {
    this.db.insert("forge_polls", poll, "REPLACE");
  }

  forgetPolls(except: string[]): void {
    const sql = "DELETE FROM forge_polls WHERE checkout NOT IN (SELECT value FROM json_each(?))";
    this.db.run(sql, JSON.stringify(except));
  }
}
