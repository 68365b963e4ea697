import type { AgentKind } from "../agents/kinds.ts";
import type { QuotaWindow } from "../model/quota.ts";
import type { Store } from "../store/store.ts";
import type { Paint } from "../text/paint.ts";
import { localWeekTime, relativeTime, rfc3339 } from "../text/time.ts";

/** What one subscription has used, as JSON. Part of the public contract. */
export interface QuotaView {
  agent: AgentKind;
  read_at: string;
  /** Only those that have not been reset since. */
  windows: { name: QuotaWindow["name"]; used_percent: number; resets_at: string }[];
}

export function quotaViews(store: Store, now: number): QuotaView[] {
  const readings = store.quotas.inForce(now);
  // Harnesses whose `env` differs count as two accounts. Where their weeks end together, they show as one.
  const weekEnds = new Map(readings.flatMap((each) => (each.name === "week" ? [[each.account, each.resetsAt]] : [])));
  const subscriptions = Map.groupBy(readings, ({ agent, account }) => `${agent} ${weekEnds.get(account) ?? account}`);
  return [...subscriptions.values()].flatMap((own) => {
    const [latest] = own;
    const windows = (["five_hours", "week"] as const)
      .flatMap((name) => own.find((each) => each.name === name) ?? [])
      .map(({ name, usedPercent, resetsAt }) => ({ name, used_percent: usedPercent, resets_at: rfc3339(resetsAt) }));
    return latest ? { agent: latest.agent, read_at: rfc3339(latest.readAt), windows } : [];
  });
}

/** A section that follows others. It is empty when nothing is known. */
export function quotaLines(quota: QuotaView[], now: number, paint: Paint): string[] {
  const lines = quota.map(({ agent, read_at, windows }) => {
    const used = windows.toReversed().map(({ name, used_percent, resets_at }) => {
      const period = name === "week" ? `the week, until ${localWeekTime(Date.parse(resets_at))}` : "five hours";
      return `${Math.round(used_percent)}% of ${period}`;
    });
    // The adapter has the short name too, but loading the adapters would slow `tasks` down.
    return `  ${agent.replace(/-code$/, "")}: ${used.join(" · ")} · read ${relativeTime(Date.parse(read_at), now)}`;
  });
  return lines.length > 0 ? ["", paint("bold", "Quota used"), ...lines] : [];
}
