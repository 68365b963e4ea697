import { type Alert, parseAlert } from "../alerts/alert.ts";
import type { Route } from "../config/notify.ts";
import { isOwnerDead } from "../store/owner.ts";
import type { Store } from "../store/store.ts";
import { rfc3339 } from "../text/time.ts";
import { plural } from "../text/words.ts";

/** An alert that has not arrived by one route, as JSON. Part of the public contract. */
export interface UndeliveredAlert {
  alert: Alert;
  route: Route;
  tries: number;
  /** Why not, in the receiver's words where it gave any. */
  error: string;
  /** Null when it has been given up. */
  retry_at: string | null;
}

/** The alerts that wait for a retry or were given up after `since`, oldest first. One on its first try is left out. */
export function undeliveredAlerts(store: Store, since: number, now: number): UndeliveredAlert[] {
  const outbox = store.alerts.outbox();
  const retried = new Map(outbox.flatMap(({ route, failed }) => (failed?.retryAt ? [[route, failed]] : [])));
  return outbox.flatMap(({ owner, payload, route, failed }) => {
    // An untried alert that waits behind a failed one on its route takes that failure as its cause.
    const cause = failed ?? retried.get(route);
    if (cause ? cause.retryAt === null && cause.at < since : !isOwnerDead(owner)) return [];
    return {
      alert: parseAlert(payload),
      route,
      tries: failed?.count ?? 0,
      error: cause?.reason ?? "the process that raised it ended first",
      retry_at: rfc3339(cause ? cause.retryAt : now),
    };
  });
}

/** One line for those that wait on each route, and one for those given up: `2 alerts not delivered yet: …`. */
export function byRoute(undelivered: UndeliveredAlert[]): { summary: string; alerts: Alert[] }[] {
  const groups = Map.groupBy(undelivered, ({ route, retry_at }) => `${route} ${retry_at === null}`);
  return [...groups.values()].map((group) => {
    const { error, retry_at } = group.at(-1) as UndeliveredAlert;
    const fate = retry_at === null ? "given up" : "not delivered yet";
    return { summary: `${plural(group.length, "alert")} ${fate}: ${error}`, alerts: group.map((each) => each.alert) };
  });
}
