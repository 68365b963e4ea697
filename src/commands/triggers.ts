import type { Catalog } from "../config/catalog.ts";
import type { Locations } from "../config/locations.ts";
import { isError } from "../config/problem.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { problemView } from "../serve/protocol.ts";
import { contentProblem, stampOf } from "../sources/watch/contents.ts";
import { scan } from "../sources/watch/scan.ts";
import type { Store } from "../store/store.ts";
import type { Tone } from "../text/paint.ts";
import { oneLine } from "../text/plain.ts";
import { relativeTime } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { type SourceView, sourceLabel, sourceViews } from "../view/source-view.ts";
import { OUTCOME_LOOKS } from "../view/wording.ts";
import { servedSources } from "./client/control.ts";
import { openWorkspace } from "./client/workspace.ts";
import { print, printJson, say, warn } from "./print/output.ts";
import { NOT_SERVING, sayProblems } from "./print/problems.ts";
import { type Column, table } from "./print/table.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

const TONES: Record<SourceView["state"], Tone | null> = { ready: "green", failing: "red", off: "dim", stopped: null };

const ago = (time: string): string => relativeTime(Date.parse(time), Date.now());

const COLUMNS: Column<SourceView>[] = [
  { title: "SOURCE", minWidth: 12, cell: (view) => oneLine(view.source) },
  { title: "STATE", cell: ({ state }) => ({ text: state, tone: TONES[state] }) },
  { title: "FIRES", minWidth: 12, cell: (view) => oneLine(view.harnesses.join(", ")) },
  { title: "WHAT", minWidth: 16, cell: (view) => oneLine(abbreviateHome(view.what)) },
  {
    title: "LAST EVENT",
    cell({ last_event: last, poll }) {
      if (poll?.at) return `polled ${ago(poll.at)}`;
      if (!last) return "none";
      const { mark, tone } = OUTCOME_LOOKS[last.outcome];
      return { text: `${mark} ${ago(last.received_at)}, run ${last.run_id}`, tone };
    },
  },
];

const DESCRIPTION: Column<SourceView> = {
  title: "DESCRIPTION",
  minWidth: 11,
  cell: (view) => oneLine(view.description ?? ""),
};

export function declare({ verb, act }: Kit): void {
  verb("triggers", "the sources of events, their state and their last event", "", "--json").action(act(triggers));
}

async function triggers({ locations, json }: Context): Promise<number> {
  const served = await servedSources(locations.socket);
  const views = served ?? sourcesOnDisk(locations);
  if (json) printJson(views);
  else if (views.length === 0)
    say("There are no sources of events. after, watch, issues and [webhook.NAME] declare them.");
  else {
    const columns = views.some((view) => view.description) ? [...COLUMNS, DESCRIPTION] : COLUMNS;
    const notes = views.flatMap(notesOn).map(oneLine);
    print([...table(columns, views), ...(notes.length > 0 ? ["", ...notes] : [])]);
  }
  if (!served) warn(NOT_SERVING);
  return EXIT.ok;
}

function notesOn(view: SourceView): string[] {
  const { problem, last_refusal: refusal, poll } = view;
  const subject = sourceLabel(view);
  const filtered = view.filtered.map(({ name, count }) => `${name || "no name"} (${count})`);
  return [
    problem && `${subject}: ${problem}`,
    poll?.user && `${view.what} is polled as ${poll.user}`,
    poll?.untaken && `${view.what} has ${plural(poll.untaken, "more labelled issue")} than max_queued has room for`,
    refusal && `${subject} refused a request ${ago(refusal.at)}, with ${refusal.status}: ${refusal.reason}`,
    filtered.length > 0 && `${subject} filtered out, as not in events: ${filtered.join(", ")}`,
  ].filter((note) => typeof note === "string");
}

function sourcesOnDisk(locations: Locations): SourceView[] {
  const { catalog, store } = openWorkspace(locations);
  sayProblems(catalog.problems.filter(isError).map(problemView));
  return unservedSources(catalog, store, null);
}

/** The sources as a serve that started now would find them. */
export function unservedSources(catalog: Catalog, store: Store, listenerProblem: string | null): SourceView[] {
  return sourceViews(catalog, store, {
    isServing: false,
    listenerProblem,
    refusals: new Map(),
    filtered: new Map(),
    problemsOfWatch({ name, watch }) {
      const { files, unseen } = scan(watch);
      const stamps = store.sources.watches().has(name) ? store.sources.stampsOf(name) : undefined;
      const owed = [...files].filter(([path, stats]) => stamps && stamps.get(path) !== stampOf(stats));
      return [...unseen.values(), ...owed.flatMap(([path, stats]) => contentProblem(path, stats, store.folder) ?? [])];
    },
  });
}
