import type { Catalog } from "../config/catalog.ts";
import { checkoutKey } from "../config/forge.ts";
import type { OneShot } from "../config/model.ts";
import { urlOf, type Webhook } from "../config/webhook.ts";
import { inputOf } from "../model/input.ts";
import type { Outcome } from "../model/run.ts";
import { backlogHarnesses } from "../queue/backlog.ts";
import type { Poll } from "../store/forges.ts";
import type { Store } from "../store/store.ts";
import { oneLine } from "../text/plain.ts";
import { rfc3339 } from "../text/time.ts";

/** One source of events, as JSON. A webhook is one source however many harnesses it fires. */
export interface SourceView {
  /** As in a run: `webhook.ci`, `watch` or `after.collect`. Or `forge`. */
  source: string;
  kind: "webhook" | "watch" | "after" | "forge";
  harnesses: string[];
  /** The webhook's URL, the glob, the harness that it follows, or the repository. */
  what: string;
  description: string | null;
  /** `off` is by the config, and `stopped` for want of serve. */
  state: "ready" | "failing" | "off" | "stopped";
  /** Why it is failing. */
  problem: string | null;
  last_event: { id: string; received_at: string; path: string | null; run_id: number; outcome: Outcome } | null;
  /** The last request that a webhook turned away, since serve started. */
  last_refusal: { at: string; status: number; reason: string } | null;
  /** The genuine events that a webhook's `events` kept out since serve started, by name, the latest first. */
  filtered: Filtered[];
  /** For a forge: when it last answered, whose the token is, and how many issues `max_queued` keeps out. */
  poll: { at: string | null; user: string | null; untaken: number } | null;
}

export type Filtered = { name: string; count: number };

export interface Refusal {
  at: number;
  status: number;
  reason: string;
}

/** What neither the config nor the store says. */
export interface SourceFacts {
  isServing: boolean;
  listenerProblem: string | null;
  /** By webhook. */
  refusals: ReadonlyMap<string, Refusal>;
  filtered: ReadonlyMap<string, Filtered[]>;
  problemsOfWatch(harness: OneShot & { watch: string }): string[];
}

/** How a message names the source. Only a webhook's name is unique, so the others name their harness too. */
export const sourceLabel = ({ source, kind, harnesses }: SourceView): string =>
  kind === "webhook" ? source : `${source} (for ${harnesses[0]})`;

/** Several problems in one line. */
export function summarizeProblems([first = "", ...more]: string[]): string {
  return oneLine(more.length > 0 ? `${first}, and ${more.length} more` : first);
}

type Source = Pick<SourceView, "source" | "kind" | "what"> & {
  harnesses: OneShot[];
  problems: string[];
  webhook?: Webhook;
  poll?: Poll;
};

export function sourceViews(catalog: Catalog, store: Store, facts: SourceFacts): SourceView[] {
  return sourcesIn(catalog, store, facts).map(({ source, kind, what, harnesses, problems, webhook, poll }) => {
    const broken = harnesses.flatMap(({ name, error }) => (error === null ? [] : `${name} has an error: ${error}`));
    const isOff = webhook?.enabled === false;
    const problem = !isOff && problems.length + broken.length > 0 ? summarizeProblems([...problems, ...broken]) : null;
    const refusal = webhook && facts.refusals.get(webhook.name);
    return {
      source,
      kind,
      harnesses: harnesses.map((harness) => harness.name),
      what,
      description: webhook?.description ?? null,
      state: isOff ? "off" : problem ? "failing" : facts.isServing ? "ready" : "stopped",
      problem,
      last_event: lastEvent(source, harnesses, store),
      last_refusal: refusal ? { ...refusal, at: rfc3339(refusal.at) } : null,
      filtered: (webhook && facts.filtered.get(webhook.name)) ?? [],
      poll: poll ? { at: rfc3339(poll.polledAt), user: poll.user, untaken: poll.untaken } : null,
    };
  });
}

function sourcesIn(catalog: Catalog, store: Store, facts: SourceFacts): Source[] {
  const oneShots = catalog.harnesses.filter((harness) => harness.mode === "oneshot");
  const { listen, tls, tables } = catalog.settings.webhooks;
  const webhooks = tables.map((webhook): Source => {
    const source = `webhook.${webhook.name}`;
    const harnesses = oneShots.filter((harness) => harness.webhooks.includes(webhook.name));
    const problems = [
      listen ? facts.listenerProblem : "nothing listens, since [server] has no webhook_listen",
      harnesses.length === 0 ? `no harness has triggers = ["${source}"]` : null,
    ].filter((problem) => problem !== null);
    const what = `${listen ? urlOf(listen, tls) : ""}/hooks/${webhook.name}`;
    return { source, kind: "webhook", what, harnesses, problems, webhook };
  });
  const watches = oneShots.flatMap((harness): Source[] => {
    const { watch } = harness;
    if (watch === null) return [];
    const problems = facts.problemsOfWatch({ ...harness, watch });
    return [{ source: "watch", kind: "watch", what: watch, harnesses: [harness], problems }];
  });
  const links = oneShots.flatMap((harness) =>
    harness.after.map((name): Source => {
      const problems = catalog.oneShot(name)?.error === null ? [] : [`${name} is missing, or has an error`];
      return { source: `after.${name}`, kind: "after", what: name, harnesses: [harness], problems };
    }),
  );
  const checkouts = Map.groupBy(
    [...oneShots, ...backlogHarnesses(catalog, store)].filter(({ pullRequest }) => pullRequest),
    checkoutKey,
  );
  const forges = [...checkouts].map(([checkout, harnesses]): Source => {
    const poll = store.forges.lastPoll(checkout);
    const what = poll?.repository ?? `${harnesses[0]?.workdir}`;
    return { source: "forge", kind: "forge", what, harnesses, problems: poll?.problem ? [poll.problem] : [], poll };
  });
  return [...webhooks, ...watches, ...links, ...forges];
}

function lastEvent(source: string, harnesses: OneShot[], store: Store): SourceView["last_event"] {
  const [run] = harnesses
    .flatMap(({ name }) => store.sources.lastRunOf(name, source) ?? [])
    .sort((a, b) => b.id - a.id);
  const event = run && inputOf(run).event;
  if (!run || !event) return null;
  const { id, receivedAt, path = null } = event;
  return { id, received_at: rfc3339(receivedAt), path, run_id: run.id, outcome: run.outcome };
}
