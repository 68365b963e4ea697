import { MIB } from "../../platform/files.ts";
import type { Table } from "../document.ts";
import { type Fields, readFields, type TableContext } from "../fields.ts";
import { FOREIGN } from "../foreign-keys.ts";
import { BUDGET_KEYS, DAEMON_KEYS, PRICE_KEYS, type SERVER_KEYS, type TOP_KEYS } from "../keys.ts";
import type { Caps, Price, Settings } from "../model.ts";
import { readForges } from "./forge.ts";
import { readMetrics } from "./metrics.ts";
import { readNotify } from "./notify.ts";
import { readRunners } from "./runner.ts";
import { readWebhooks } from "./webhook.ts";

export function readSettings(
  top: Fields<typeof TOP_KEYS>,
  server: Fields<typeof SERVER_KEYS>,
  context: TableContext,
): Settings {
  const within = (name: keyof typeof TOP_KEYS): TableContext => ({ ...context, place: top.at(name) });
  const daemon = readFields(DAEMON_KEYS, top.values.daemon, within("daemon"), FOREIGN.daemon).values;
  const budget = readFields(BUDGET_KEYS, top.values.budget, within("budget"), FOREIGN.budget).values;
  return {
    file: context.place.file,
    watchConfig: daemon.watch_config,
    historyMs: daemon.history,
    maxLogBytes: daemon.max_log_mb * MIB,
    scrollback: daemon.scrollback,
    sandbox: daemon.sandbox,
    caps: capsOf(budget),
    quotaReserve: budget.quota_reserve ?? null,
    estimate: budget.estimate,
    maxConcurrent: budget.max_concurrent,
    runners: readRunners(top.values.runner, within("runner")),
    prices: readPrices(budget.prices, context),
    notify: readNotify(top.values.notify, within("notify")),
    webhooks: readWebhooks(top.values.webhook, server, within("webhook")),
    forges: readForges(top.values.forge, within("forge")),
    metrics: readMetrics(server, context.report),
  };
}

export function capsOf(values: Record<`${keyof Caps}_cost_usd`, number | undefined>): Caps {
  const { daily_cost_usd: daily = null, weekly_cost_usd: weekly = null, monthly_cost_usd: monthly = null } = values;
  return { daily, weekly, monthly };
}

function readPrices(table: Table | undefined, context: TableContext): Map<string, Price> {
  const prices = new Map<string, Price>();
  for (const [model, { value, keyPlace }] of table ?? []) {
    const { values, has } = readFields(PRICE_KEYS, value instanceof Map ? value : undefined, {
      ...context,
      place: keyPlace,
    });
    if (!has("input_per_mtok") || !has("output_per_mtok")) {
      const remedy = 'Set both under [budget.prices."MODEL"], with the name in quotes.';
      context.report.error(keyPlace, `the price of "${model}" needs input_per_mtok and output_per_mtok`, remedy);
    }
    const inputPerMtok = values.input_per_mtok ?? 0;
    prices.set(model, {
      inputPerMtok,
      outputPerMtok: values.output_per_mtok ?? 0,
      cacheReadPerMtok: values.cache_read_per_mtok ?? inputPerMtok,
      cacheWritePerMtok: values.cache_write_per_mtok ?? inputPerMtok,
    });
  }
  return prices;
}
