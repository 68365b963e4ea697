import { alertOf } from "../../alerts/alert.ts";
import { deliver } from "../../alerts/deliver.ts";
import type { Settings } from "../../config/model.ts";
import { routesOf } from "../../config/notify.ts";
import { findExecutable, inheritedEnvironment } from "../../platform/executable.ts";
import type { Store } from "../../store/store.ts";
import { DAY } from "../../text/duration.ts";
import { byRoute, undeliveredAlerts } from "../../view/undelivered.ts";
import { error, type Finding, ok, warning } from "./finding.ts";

export function checkOutbox(store: Store, now: number): Finding[] {
  const remedy = "Mend the notifier, and keep serve running to retry them. `harness digest` shows what they say.";
  return byRoute(undeliveredAlerts(store, now - DAY, now)).map(({ summary }) => warning("notify", summary, remedy));
}

/** With `send`, a test alert goes out by every route, whatever `events` and `cooldown` say. */
export async function checkAlerts(
  { notify }: Settings,
  servePath: string | undefined,
  send: boolean,
): Promise<Finding[]> {
  const routes = routesOf(notify).join(" and ");
  if (!routes) {
    const message = "there is no [notify] command or url";
    return [
      send
        ? error("notify", message, "Add one to the config.")
        : ok("notify", `${message}: alerts stay in serve's output`),
    ];
  }
  const program = notify.command?.[0];
  const env = { ...inheritedEnvironment(), ...(servePath !== undefined && { PATH: servePath }) };
  if (program && !findExecutable(program, env, notify.cwd)) {
    const whom = servePath === undefined ? "" : " by serve";
    return [error("notify", `the notify command ${program} is not found${whom}`, "Install it, or give its full path.")];
  }
  if (!send) return [ok("notify", `alerts go by ${routes}; \`harness doctor --notify\` sends a test`)];

  const facts = {
    harness: null,
    reason: "test",
    summary: "this is a test alert from `harness doctor`",
    next: "nothing",
  };
  const alert = alertOf("failed", facts, Date.now());
  const failures = await Promise.all(routesOf(notify).map((route) => deliver(alert, route, notify)));
  const faults = failures.flatMap((failure) => failure?.reason ?? []);
  if (faults.length === 0) return [ok("notify", `a test alert was sent by ${routes}`)];
  return faults.map((fault) => error("notify", fault, "Mend [notify] in the config, then try again."));
}
