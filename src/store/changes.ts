import type { Change, EarlierChange, Review } from "../model/change.ts";
import type { Run } from "../model/run.ts";
import { Queries, selecting } from "./database.ts";

const FIELDS = `${selecting("id, task, run, repository, branch, target, base, tip, publishedTip, pullRequest, review, compared, files, conflicts")},
  (SELECT harness FROM tasks WHERE id = task) AS harness`;
const SELECT = `SELECT ${FIELDS} FROM changes`;

/** Of a change that waits for review, or is kept until one that does is decided. */
export const AWAITS_REVIEW = `(review = 'waiting' OR
  EXISTS (SELECT * FROM changes AS newer WHERE newer.id = changes.goes_with AND newer.review = 'waiting'))`;

export interface Decision extends Partial<Pick<Change, "tip" | "target" | "files">> {
  review: "accepted" | "rejected";
  patchId?: string | null;
}

/** The branches that tasks have left. */
export class Changes extends Queries {
  /** Puts the branch of a run that has ended up for review. A branch that an earlier run left passes to this one. */
  offer({ id: run, task, repository, branch, target, base, tip, outcome, pullRequest }: Run): Change {
    this.db.run(
      `INSERT INTO changes (task, run, repository, branch, target, base, tip, published_tip, pull_request, review)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 'waiting')
        ON CONFLICT DO UPDATE SET task = ?1, run = ?2, target = ?5, base = ?6, tip = ?7,
          published_tip = coalesce(?8, published_tip), pull_request = coalesce(?9, pull_request),
          review = 'waiting', compared = NULL, conflicts = NULL, goes_with = NULL`,
      ...[task, run, repository, branch, target, base, tip, outcome === "success" ? tip : null, pullRequest],
    );
    return this.heldBy(run) as Change;
  }

  /** The older branch, and those that it had replaced, are due for deletion once the newer is decided. */
  supersede(older: Change, newer: Change): void {
    const sql = "UPDATE changes SET review = 'superseded', goes_with = ?2 WHERE ?1 IN (id, goes_with)";
    this.db.run(sql, older.id, newer.id);
  }

  /** Takes the change out of review without deleting its branch. */
  setAside(id: number): void {
    this.db.update("changes", id, { review: "superseded" });
  }

  decide(id: number, decision: Decision, { deletesBranch }: { deletesBranch: boolean }): void {
    this.db.update("changes", id, { ...decision, goesWith: deletesBranch ? id : null });
  }

  markCompared(id: number, found: Pick<Change, "compared" | "files" | "conflicts">): void {
    this.db.update("changes", id, found);
  }

  /** Notes that the branch has been deleted, or is to be left for good. */
  markCleared(id: number): void {
    this.db.update("changes", id, { goesWith: null });
  }

  /** The change that the run was the last to work on. */
  heldBy(run: number): Change | undefined {
    return this.db.get(`${SELECT} WHERE run = ?`, run);
  }

  /** The files in which the run's branch conflicted with its target when it was last compared, if that is known. */
  conflictsOf(run: number): string[] | null {
    return JSON.parse(this.db.value<string>("SELECT conflicts FROM changes WHERE run = ?", run) ?? "null");
  }

  /** Oldest first. */
  waiting(): Change[] {
    return this.db.all(`${SELECT} INDEXED BY changes_waiting WHERE review = 'waiting' ORDER BY run`);
  }

  /** Oldest first. A command's task may have several, since each of its runs starts afresh. */
  waitingOf(task: number): Change[] {
    return this.db.all(`${SELECT} WHERE task = ? AND review = 'waiting' ORDER BY id`, task);
  }

  /** The harness's last five changes in this state, newest first, apart from those of one task. */
  latest(harness: string, review: "waiting" | "rejected", exceptTask: number): EarlierChange[] {
    const sql = `SELECT run, review, files, answer, rejection FROM changes CROSS JOIN runs ON runs.id = run
      WHERE harness = ? AND review = ? AND changes.task != ? ORDER BY run DESC LIMIT 5`;
    return this.db.all(sql, harness, review, exceptTask);
  }

  /** `decision` is what became of the branch itself, or of the one that replaced it. */
  dueForDeletion(): (Change & { decision: Review | null })[] {
    const decision = "(SELECT review FROM changes AS newer WHERE newer.id = changes.goes_with) AS decision";
    return this.db.all(`SELECT ${FIELDS}, ${decision} FROM changes INDEXED BY changes_going
      WHERE goes_with NOT NULL AND NOT ${AWAITS_REVIEW}`);
  }
}
