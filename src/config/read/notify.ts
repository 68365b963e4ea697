import { dirname } from "node:path";
import type { Environment } from "../../platform/executable.ts";
import type { Table } from "../document.ts";
import { type Fields, readFields, type TableContext } from "../fields.ts";
import { FOREIGN_EVENTS } from "../foreign-keys.ts";
import { NOTIFY_KEYS } from "../keys.ts";
import { ALERT_EVENTS, type AlertEvent, type AlertFormat, type Notify } from "../notify.ts";
import type { Report } from "../problem.ts";
import { isHttpUrl, URL_VARIABLE } from "../value-types.ts";
import { checkArgv } from "./argv.ts";
import { FileChecks } from "./file-checks.ts";
import { checkSchedule } from "./schedule.ts";

type NotifyFields = Fields<typeof NOTIFY_KEYS>;

/** By host and path. Discord's `/slack` address takes Slack's format, and Slack's workflow triggers take any JSON. */
const KNOWN_RECEIVERS: [RegExp, AlertFormat][] = [
  [/^hooks\.slack(-gov)?\.com\/services\//, "slack"],
  [/^(\w+\.)?discord(app)?\.com\/api\/.*\/slack$/, "slack"],
  [/^(\w+\.)?discord(app)?\.com\/api\//, "discord"],
  [/^ntfy\.sh\//, "ntfy"],
  [/^api\.telegram\.org\//, "telegram"],
];

export function readNotify(table: Table | undefined, context: TableContext): Notify {
  const fields = readFields(NOTIFY_KEYS, table, context);
  const { values, has, at } = fields;
  const { report } = context;
  if (table && !has("command") && !has("url") && !has("heartbeat_url"))
    report.warning(context.place, "[notify] has nowhere to send alerts", "Set command or url.");
  else if (has("digest") && !has("command") && !has("url"))
    report.warning(at("digest"), "the digest has nowhere to go", "Set command or url.");
  if (values.timeout === 0) report.error(at("timeout"), "a notifier must have a time limit", 'Set one, such as "15s".');
  checkArgv(values.command ?? [], at("command"), report);

  const ifMissing = { severity: "warning", remedy: "Create it." } as const;
  const inFiles = new FileChecks().envFiles(values.env_file ?? [], { place: at("env_file"), report }, ifMissing);
  const variables: Environment = Object.assign({}, ...inFiles);
  const url = expandUrl("url", fields, variables, report);
  if (url) checkFormat(new URL(url), fields, report);
  else if (has("format") && !has("url"))
    report.warning(at("format"), "format has no effect without url", "Set url. A command always gets JSON.");
  return {
    command: values.command ?? null,
    cwd: dirname(context.place.file),
    url,
    format: values.format,
    heartbeatUrl: expandUrl("heartbeat_url", fields, variables, report),
    envFiles: values.env_file ?? [],
    secrets: Object.values(variables),
    hasUrlInConfig: [values.url, values.heartbeat_url].some((written) => written?.search(URL_VARIABLE) === -1),
    events: readEvents(fields, report),
    digest: values.digest
      ? checkSchedule("digest", { expression: values.digest, timezone: null }, at("digest"), report)
      : null,
    cooldownMs: values.cooldown,
    timeoutMs: values.timeout,
  };
}

function readEvents({ values, at }: NotifyFields, report: Report): AlertEvent[] {
  if (!values.events) return ALERT_EVENTS.filter((event) => event !== "success");
  const events = [...new Set(values.events)].flatMap((name) => {
    const ours = name in FOREIGN_EVENTS ? FOREIGN_EVENTS[name as keyof typeof FOREIGN_EVENTS] : (name as AlertEvent);
    if (!ours) report.warning(at("events"), `the event ${name} is never sent here`, "Take it out.");
    return ours ?? [];
  });
  return [...new Set(events)];
}

/** The URL with its variables filled in; null when it is absent or wrong. No message quotes the URL. */
function expandUrl(
  key: "url" | "heartbeat_url",
  { values, at }: NotifyFields,
  variables: Environment,
  report: Report,
): string | null {
  const unset = new Set<string>();
  const url = values[key]?.replace(URL_VARIABLE, (_, name: string) => {
    const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
    if (!value) unset.add(name);
    return value ?? "";
  });
  if (url === undefined) return null;
  for (const name of unset)
    report.error(
      at(key),
      `${key} uses \${${name}}, which has no value`,
      "Set it in a file named by [notify] env_file.",
    );
  if (unset.size > 0) return null;
  if (isHttpUrl(url)) return url;
  report.error(at(key), `${key} is not an http or https URL once its variables are filled in`, "Check their values.");
  return null;
}

function checkFormat(url: URL, { values: { format }, at }: NotifyFields, report: Report): void {
  const wanted = KNOWN_RECEIVERS.find(([pattern]) => pattern.test(url.hostname + url.pathname))?.[1] ?? format;
  if (wanted !== format)
    report.warning(at("url"), `url's receiver wants the ${wanted} format, not ${format}`, `Set format = "${wanted}".`);
  else if (format === "telegram" && !url.searchParams.get("chat_id"))
    report.warning(at("url"), "url names no Telegram chat", "End it with /sendMessage?chat_id=ID.");
}
