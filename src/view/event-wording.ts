/** Sources, waiting events and parameters in words. All of it is safe to print. */
import { abbreviateHome } from "../platform/paths.ts";
import { formatDuration, SECOND } from "../text/duration.ts";
import { abridge, oneLine, shellWords } from "../text/plain.ts";
import { plural } from "../text/words.ts";
import type { WaitingEvents } from "./events-view.ts";
import type { HarnessView } from "./harness-view.ts";
import type { RunView } from "./run-view.ts";

const LONGEST_VALUE = 80;

/** `after collect, watch ~/inbox/*.csv, webhook ci` */
export function sourcesInWords({ events }: HarnessView): string {
  const inWords = (source: string): string =>
    source === "watch" ? `watch ${abbreviateHome(events?.watch ?? "")}` : source.replace(".", " ");
  return oneLine(events?.sources.map(inWords).join(", ") ?? "");
}

/** All that starts a harness by itself: its schedule and its sources or, for a resident, its hours. */
export function scheduleAndSources(view: HarnessView): string {
  if (view.mode === "resident") return oneLine(view.operating_hours ?? "");
  return [view.schedule_words, sourcesInWords(view)].filter(Boolean).join(", ");
}

/** `3 events waiting for 2h: run 7 is under way` */
export function waitingInWords({ count, since, why }: WaitingEvents, now: number): string {
  const wait = formatDuration(Math.max(SECOND, now - Date.parse(since)), 1);
  return `${plural(count, "event")} waiting for ${wait}: ${oneLine(why)}`;
}

/** `issue=123 'label=needs work'`, as `--set` takes them. */
export function paramsInWords({ params }: Pick<RunView, "params">): string {
  return oneLine(shellWords(Object.entries(params).map(([name, value]) => `${name}=${abridge(value, LONGEST_VALUE)}`)));
}

/** `issue (required), label=bug` */
export function declaredParamsInWords({ params }: HarnessView): string {
  const inWords = ([name, usual]: [string, string]): string =>
    usual === "" ? `${name} (required)` : paramsInWords({ params: { [name]: usual } });
  return Object.entries(params).map(inWords).join(", ");
}

/** `schedule`, `webhook.ci`, or `retry of webhook.ci` */
export function triggerInWords({ trigger, source }: RunView): string {
  if (!source) return trigger;
  return oneLine(source.startsWith(trigger) ? source : `${trigger} of ${source}`);
}

/** What went into a run, beyond the harness itself. */
export const inputsOf = (run: RunView): string[] =>
  [run.source && triggerInWords(run), paramsInWords(run)].flatMap((text) => text || []);
