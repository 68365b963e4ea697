import type { Table } from "../document.ts";
import { readFields, type TableContext } from "../fields.ts";
import { NOTIFY_KEYS } from "../keys.ts";
import { ALERT_EVENTS, type Notify } from "../notify.ts";

export function readNotify(table: Table | undefined, context: TableContext): Notify {
  const { values, has, at } = readFields(NOTIFY_KEYS, table, context);
  const { report } = context;
  if (table && !has("command") && !has("url"))
    report.warning(context.place, "[notify] has nowhere to send alerts", "Set command or url.");
  if (values.timeout === 0) report.error(at("timeout"), "a notifier must have a time limit", 'Set one, such as "15s".');
  return {
    command: values.command ?? null,
    cwd: context.folder,
    url: values.url ?? null,
    events: values.events ?? ALERT_EVENTS.filter((event) => event !== "success"),
    cooldownMs: values.cooldown,
    timeoutMs: values.timeout,
  };
}
