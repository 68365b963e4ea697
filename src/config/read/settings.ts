import { MIB } from "../../platform/files.ts";
import type { Table } from "../document.ts";
import { type Fields, readFields, type TableContext } from "../fields.ts";
import { BUDGET_KEYS, DAEMON_KEYS, NOTIFY_KEYS, PRICE_KEYS, TOLERATED_KEYS, type TOP_KEYS } from "../keys.ts";
import { ALERT_EVENTS, type Price, type Settings } from "../model.ts";

export function readSettings(top: Fields<typeof TOP_KEYS>, context: TableContext): Settings {
  const within = (name: keyof typeof TOP_KEYS): TableContext => ({ ...context, place: top.at(name) });
  const daemon = readFields(DAEMON_KEYS, top.values.daemon, within("daemon"), TOLERATED_KEYS).values;
  const budget = readFields(BUDGET_KEYS, top.values.budget, within("budget")).values;
  const notify = readFields(NOTIFY_KEYS, top.values.notify, within("notify"));
  if (top.has("notify") && !notify.has("command") && !notify.has("url")) {
    context.report.warning(top.at("notify"), "[notify] has nowhere to send alerts", "Set command or url.");
  }
  if (notify.values.timeout === 0) {
    context.report.error(notify.at("timeout"), "a notifier must have a time limit", 'Set one, such as "15s".');
  }
  return {
    file: context.place.file,
    watchConfig: daemon.watch_config,
    historyMs: daemon.history,
    maxLogBytes: daemon.max_log_mb * MIB,
    scrollback: daemon.scrollback,
    dailyCostUsd: budget.daily_cost_usd ?? null,
    maxConcurrent: budget.max_concurrent,
    prices: readPrices(budget.prices, context),
    notify: {
      command: notify.values.command ?? null,
      cwd: context.folder,
      url: notify.values.url ?? null,
      events: notify.values.events ?? ALERT_EVENTS.filter((event) => event !== "success"),
      cooldownMs: notify.values.cooldown,
      timeoutMs: notify.values.timeout,
    },
  };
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
    prices.set(model, { inputPerMtok: values.input_per_mtok ?? 0, outputPerMtok: values.output_per_mtok ?? 0 });
  }
  return prices;
}
