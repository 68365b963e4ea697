import { refresh } from "../changes/refresh.ts";
import { terminalWidth } from "../platform/terminal.ts";
import { Store } from "../store/store.ts";
import { DAY } from "../text/duration.ts";
import { buildDigest } from "../view/digest.ts";
import { digestLines } from "../view/digest-wording.ts";
import { servedSources } from "./client/control.ts";
import { type Survey, survey } from "./client/survey.ts";
import { paint, print, printJson } from "./print/output.ts";
import { sayCaveats } from "./print/problems.ts";
import { since } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("digest", "the last 24 hours: what needs attention, answers, spend", "", "--since 3d")
    .option("--since <when>", "a duration ago, or a time", since)
    .action(act(digest));
}

async function digest({ locations, json }: Context, options: { since?: number }): Promise<number> {
  const store = Store.peek(locations.state);
  await refresh(store);
  const found = await survey(locations);
  const { harnesses, status } = found;
  const sources = (status && harnesses.some((view) => view.events) && (await servedSources(locations.socket))) || [];
  const now = Date.now();
  const summary = buildDigest(store, { harnesses, sources, now }, options.since ?? now - DAY);
  sayCaveats(found);
  if (json) printJson({ ...summary, serving: found.status !== null, problems: found.problems });
  else print(digestLines(summary, isHealthy(found), { paint, width: terminalWidth() ?? Infinity }));
  return EXIT.ok;
}

/** Whether serve is up, with a config that loads and a store that it can write. If not, `sayCaveats` says why. */
const isHealthy = ({ status, problems }: Survey): boolean => !!status && !status.store_error && problems.length === 0;
