import type { SpendKey } from "../store/spend.ts";
import { DAY } from "../text/duration.ts";
import { oneLine } from "../text/plain.ts";
import { localTime } from "../text/time.ts";
import { formatUsd, plural } from "../text/words.ts";
import { type SpendView, spendSince } from "./client/spend.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { type Column, table } from "./print/table.ts";
import { type Context, EXIT } from "./program/context.ts";

const BAR_WIDTH = 20;

export async function spend({ locations, json }: Context, options: { since?: number; by: SpendKey }): Promise<number> {
  const { since = Date.now() - 30 * DAY, by } = options;
  const rows = await spendSince(locations, since, by);
  const from = localTime(since).slice(0, -3);
  if (json) printJson(rows);
  else if (rows.length === 0) say(`Nothing has run since ${from}.`);
  else {
    const known = rows.flatMap((row) => row.cost_usd ?? []);
    const total = known.length > 0 ? formatUsd(known.reduce((sum, usd) => sum + usd)) : "no known cost";
    print([paint("bold", `Since ${from}: ${total}`), "", ...table(columnsFor(rows, by), rows)]);
  }
  return EXIT.ok;
}

function columnsFor(rows: SpendView[], by: SpendKey): Column<SpendView>[] {
  const most = Math.max(...rows.map((row) => row.cost_usd ?? 0));
  const bar = ({ cost_usd }: SpendView): string => "█".repeat(Math.ceil(((cost_usd ?? 0) / (most || 1)) * BAR_WIDTH));
  const runs = ({ runs, runs_of_unknown_cost: unknown }: SpendView): string =>
    unknown > 0 ? `${runs} (${unknown} unpriced)` : String(runs);
  const accepted = ({ accepted, cost_per_accepted_usd: each }: SpendView): string =>
    accepted === 0 ? "" : `${plural(accepted, "change")}${each === null ? "" : `, ${formatUsd(each)} each`}`;
  return [
    { title: by.toUpperCase(), minWidth: 10, cell: (row) => oneLine(row.key ?? "not recorded") },
    { title: "COST", cell: (row) => (row.cost_usd === null ? "–" : formatUsd(row.cost_usd)) },
    { title: "", minWidth: 6, cell: (row) => ({ text: bar(row), tone: "cyan" }) },
    { title: "RUNS", cell: runs },
    ...(rows.some((row) => row.accepted > 0) ? [{ title: "ACCEPTED", cell: accepted }] : []),
  ];
}
