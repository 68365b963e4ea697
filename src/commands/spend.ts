import { Option } from "@commander-js/extra-typings";
import type { SpendKey } from "../store/spend.ts";
import { Store } from "../store/store.ts";
import { DAY } from "../text/duration.ts";
import { oneLine } from "../text/plain.ts";
import { localTime } from "../text/time.ts";
import { formatUsd } from "../text/words.ts";
import { quotaLines, quotaViews } from "../view/quota.ts";
import { refreshNamed } from "./client/history.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { type Column, table } from "./print/table.ts";
import { since } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

const BAR_WIDTH = 20;

export function declare({ verb, act }: Kit): void {
  verb("spend", "what the runs have cost, and what came of it", "", "deps --since 7d --by model")
    .argument("[name]", "a harness")
    .option("--since <when>", "a duration ago, or a time; 30 days when left out", since)
    .addOption(
      new Option("--by <key>", "what to add up by")
        .choices(["harness", "agent", "model", "day"] as const)
        .default("harness" as const),
    )
    .action(act(spend));
}

async function spend(
  { locations, json }: Context,
  name: string | undefined,
  options: { since?: number; by: SpendKey },
): Promise<number> {
  const { since = Date.now() - 30 * DAY, by } = options;
  const store = Store.peek(locations.state);
  const rows = spendSince(store, since, by, await refreshNamed(name, store, locations));
  const from = localTime(since).slice(0, -3);
  if (json) printJson(rows);
  else if (rows.length === 0) say(`Nothing has run since ${from}.`);
  else {
    const known = rows.flatMap((row) => row.cost_usd ?? []);
    const total = known.length > 0 ? formatUsd(known.reduce((sum, usd) => sum + usd)) : "no known cost";
    print([paint("bold", `Since ${from}: ${total}`), "", ...table(columnsFor(rows, by), rows)]);
  }
  if (!json) print(quotaLines(quotaViews(store, Date.now()), Date.now(), paint));
  return EXIT.ok;
}

function columnsFor(rows: SpendView[], by: SpendKey): Column<SpendView>[] {
  const most = Math.max(...rows.map((row) => row.cost_usd ?? 0));
  const bar = ({ cost_usd }: SpendView): string => "█".repeat(Math.ceil(((cost_usd ?? 0) / (most || 1)) * BAR_WIDTH));
  const runs = ({ runs, runs_of_unknown_cost: unknown }: SpendView): string =>
    unknown > 0 ? `${runs} (${unknown} unpriced)` : String(runs);
  const accepted = ({ accepted, rejected, cost_per_accepted_usd: each }: SpendView): string => {
    const decided = accepted + rejected;
    const share = `${accepted} of ${decided} (${Math.round((100 * accepted) / decided)}%)`;
    return decided === 0 ? "" : `${share}${each === null ? "" : `, ${formatUsd(each)} each`}`;
  };
  return [
    { title: by.toUpperCase(), minWidth: 10, cell: (row) => oneLine(row.key ?? "not recorded") },
    { title: "COST", cell: (row) => (row.cost_usd === null ? "–" : formatUsd(row.cost_usd)) },
    { title: "", minWidth: 6, cell: (row) => ({ text: bar(row), tone: "cyan" }) },
    { title: "RUNS", cell: runs },
    ...(rows.some((row) => row.accepted + row.rejected > 0) ? [{ title: "ACCEPTED", cell: accepted }] : []),
  ];
}

/** One row of `harness spend` as JSON. Part of the public contract. */
interface SpendView {
  /** Null for runs whose agent or model was not recorded. */
  key: string | null;
  /** Null when no run's cost is known. */
  cost_usd: number | null;
  runs: number;
  runs_of_unknown_cost: number;
  accepted: number;
  rejected: number;
  /** All of the row's cost, failed and rejected runs' too, over its accepted changes. */
  cost_per_accepted_usd: number | null;
}

function spendSince(store: Store, since: number, by: SpendKey, harness: string | undefined): SpendView[] {
  const rounded = (usd: number): number => Number(usd.toFixed(9));
  return store.spend.breakdown(since, by, harness).map(({ key, costUsd, runs, unpriced, accepted, rejected }) => ({
    key,
    cost_usd: costUsd && rounded(costUsd),
    runs,
    runs_of_unknown_cost: unpriced,
    accepted,
    rejected,
    cost_per_accepted_usd: costUsd !== null && accepted > 0 ? rounded(costUsd / accepted) : null,
  }));
}
