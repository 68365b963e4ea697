import type { Route } from "../config/notify.ts";
import { Database, Queries } from "./database.ts";

/** How many of the alerts that were given up are kept to be shown. */
const GIVEN_UP_KEPT = 100;

/** An alert's tries so far, and how the last one went. */
export interface FailedTries {
  count: number;
  reason: string;
  at: number;
  /** Null once the alert has been given up. */
  retryAt: number | null;
  /** Until when the receiver asked to be sent nothing. */
  quietUntil: number;
}

/** An alert that has not arrived by one route. */
export interface UnsentAlert {
  id: number;
  /** The process that is delivering it. */
  owner: string;
  payload: string;
  route: Route;
  failed: FailedTries | null;
}

/** What has a cooldown of its own. `harness` is empty for an alert about none. */
export interface AlertKind {
  harness: string;
  topic: string;
}

/** How long a harness has gone without a success. A trigger on `runs` keeps it, so that it outlasts the history. */
export interface Freshness {
  /** Its last success, or else when it was first seen. */
  since: number;
  succeeded: 0 | 1;
  alerted: 0 | 1;
}

type Row = Omit<UnsentAlert, "failed"> & { failed: string | null };
const SELECT = "SELECT id, owner, payload, route, failed FROM outbox";
const parsed = (row: Row): UnsentAlert => ({ ...row, failed: JSON.parse(row.failed ?? "null") });

/** When each kind of alert last went out, the alerts that have yet to, and what staleness is measured from. */
export class Alerts extends Queries {
  /** For the alerts about a store that cannot be written. They last as long as this process. */
  static inMemory(): Alerts {
    return new Alerts(Database.inMemory());
  }

  lastSent(harness: string, topic: string): number | undefined {
    const sql = "SELECT sent_at FROM cooldowns WHERE harness = ? AND topic = ?";
    return this.db.value(sql, harness, topic);
  }

  markSent(harness: string, topic: string, time: number): void {
    this.db.insert("cooldowns", { harness, topic, sentAt: time }, "REPLACE");
  }

  /** Ends the harness's cooldowns, and keeps its waiting alerts from starting new ones when they are delivered. */
  endCooldowns(harness: string): void {
    this.db.run("DELETE FROM cooldowns WHERE harness = ?", harness);
    this.db.run("UPDATE outbox SET topic = NULL WHERE harness = ?", harness);
  }

  /** `kind` is null for an alert that has no cooldown. */
  post(owner: string, route: Route, payload: string, kind: AlertKind | null): void {
    this.db.insert("outbox", { owner, route, payload, ...kind });
  }

  isWaiting(route: Route, { harness, topic }: AlertKind): boolean {
    const sql = "SELECT 1 FROM outbox WHERE given_up = 0 AND route = ? AND harness = ? AND topic = ?";
    return this.db.get(sql, route, harness, topic) !== undefined;
  }

  /** The process that is retrying an alert on the route. */
  retrierOf(route: Route): string | undefined {
    const sql = "SELECT owner FROM outbox WHERE given_up = 0 AND route = ? AND failed NOT NULL LIMIT 1";
    return this.db.value<string>(sql, route);
  }

  /** Oldest first, with those that were given up. */
  outbox(): UnsentAlert[] {
    return this.db.all<Row>(`${SELECT} ORDER BY id`).map(parsed);
  }

  /** Every process that has an alert waiting. */
  owners(): string[] {
    const sql = "SELECT DISTINCT owner FROM outbox WHERE given_up = 0";
    return this.db.column(sql);
  }

  /** The owner's alerts that wait on the route, oldest first. Each is read when it is asked for, so later ones are included. */
  *waiting(owner: string, route: Route): Generator<UnsentAlert> {
    const sql = `${SELECT} WHERE given_up = 0 AND owner = ? AND route = ? AND id > ? ORDER BY id LIMIT 1`;
    const after = (id: number): Row | undefined => this.db.get(sql, owner, route, id);
    for (let row = after(0); row; row = after(row.id)) yield parsed(row);
  }

  /** The failed tries of the owner's alerts that wait on the route. Null stands for alerts that are untried. */
  tries(owner: string, route: Route): (FailedTries | null)[] {
    const sql = "SELECT DISTINCT failed FROM outbox WHERE given_up = 0 AND owner = ? AND route = ?";
    return this.db.all<Pick<Row, "failed">>(sql, owner, route).map((row) => JSON.parse(row.failed ?? "null"));
  }

  /** The owner's alerts that must go for no more than `most` to wait on a route: the oldest, and successes before any other. */
  surplus(owner: string, most: number): UnsentAlert[] {
    const ranked = `SELECT id, row_number() OVER (PARTITION BY route ORDER BY payload ->> 'event' = 'success', id DESC) AS rank
      FROM outbox WHERE given_up = 0 AND owner = ?`;
    return this.db.all<Row>(`${SELECT} JOIN (${ranked}) USING (id) WHERE rank > ?`, owner, most).map(parsed);
  }

  handOver(from: string, to: string): void {
    this.db.run("UPDATE outbox SET owner = ? WHERE owner = ?", to, from);
  }

  /** Takes the alert out of the outbox, and starts the cooldown of its kind afresh. */
  markDelivered(id: number, time: number): void {
    this.db.transaction(() => {
      this.db.run(
        `REPLACE INTO cooldowns (harness, topic, sent_at)
          SELECT harness, topic, ? FROM outbox WHERE id = ? AND topic NOT NULL`,
        time,
        id,
      );
      this.db.run("DELETE FROM outbox WHERE id = ?", id);
    });
  }

  markFailed(id: number, failed: FailedTries): void {
    const givenUp = failed.retryAt === null;
    this.db.transaction(() => {
      const update = "UPDATE outbox SET failed = ?, given_up = ? WHERE id = ? AND given_up = 0";
      this.db.run(update, JSON.stringify(failed), givenUp, id);
      if (!givenUp) return;
      // An alert that never arrived must not leave a cooldown that holds back the next.
      this.db.run(
        "DELETE FROM cooldowns WHERE (harness, topic) IN (SELECT harness, topic FROM outbox WHERE id = ?)",
        id,
      );
      const surplus = "SELECT id FROM outbox WHERE given_up = 1 ORDER BY id DESC LIMIT -1 OFFSET ?";
      this.db.run(`DELETE FROM outbox WHERE id IN (${surplus})`, GIVEN_UP_KEPT);
    });
  }

  /** Undefined for a harness that has no record, and that serve has not watched. */
  freshness(harness: string): Freshness | undefined {
    const firstRecord =
      "SELECT changed_at AS since, 0 AS succeeded, 0 AS alerted FROM runs WHERE harness = ? ORDER BY id";
    return (
      this.db.get("SELECT since, succeeded, alerted FROM freshness WHERE harness = ?", harness) ??
      this.db.get(`${firstRecord} LIMIT 1`, harness)
    );
  }

  putFreshness(harness: string, freshness: Freshness): void {
    this.db.insert("freshness", { harness, ...freshness }, "REPLACE");
  }

  forgetFreshness(isRemoved: (harness: string) => boolean): void {
    for (const harness of this.db.column("SELECT harness FROM freshness"))
      if (isRemoved(harness)) this.db.run("DELETE FROM freshness WHERE harness = ?", harness);
  }

  /** A write that shows that the store takes writes. */
  markHeartbeat(time: number): void {
    this.db.insert("heartbeat", { id: 1, beatAt: time }, "REPLACE");
  }
}
