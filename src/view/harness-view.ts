import type { Kind } from "../agents/kinds.ts";
import { agentsOf, type Harness, type Inherited, kindOf, type OneShot, type Resident } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import { statOf } from "../platform/files.ts";
import { maskOf } from "../platform/mask.ts";
import { usedUpCaps } from "../queue/blocked.ts";
import { freeAt, heldUntil } from "../queue/holds.ts";
import { reserveBlock } from "../queue/quota.ts";
import { staleSince } from "../queue/stale.ts";
import type { Snapshot } from "../queue/transaction.ts";
import { isInPod, liveStep } from "../run/journal.ts";
import { pidOf } from "../run/launch/local.ts";
import { maskableIn } from "../run/secrets.ts";
import { scheduleInWords } from "../schedule/parse.ts";
import type { Hold } from "../store/holds.ts";
import { MemoryFolder } from "../store/memory-folder.ts";
import { isOwnerDead } from "../store/owner.ts";
import type { ResidentState } from "../store/residents.ts";
import type { Store } from "../store/store.ts";
import { localDay, rfc3339 } from "../text/time.ts";
import { type EventsView, eventsView, type LineSummary, lineSummaries, NO_LINE } from "./events-view.ts";
import { nextRunTime, openingAt } from "./next-run.ts";
import { foundNothing, type RunView, runView } from "./run-view.ts";
import { queueExplainer } from "./why-queued.ts";

export type OneShotState = "idle" | "scheduled" | "running" | "paused" | "held";

/** A harness as JSON. Part of the public contract. It has a prompt file's path, never its contents. */
export interface HarnessView {
  name: string;
  adapter: Kind;
  mode: Harness["mode"];
  state: OneShotState | ResidentState;
  description: string | null;
  /** The file that declares it. */
  file: string;
  /** The presets that it names, and what it has from them, by config key. */
  extends: string[];
  inherited: Record<string, Inherited>;
  workdir: string;
  prompt: string | null;
  prompt_file: string | null;
  prompt_missing: boolean;
  /** Whether that text or file has its placeholders filled in. */
  prompt_is_template: boolean;
  /** Each parameter's default, which is "" for a required one. */
  params: Record<string, string>;
  context: string[] | null;
  /** Where its memory is kept between runs, from its first success on. */
  memory_dir: string | null;
  /** A command's template, or a resident's argv. */
  command: string[] | null;
  model: string | null;
  schedule: string | null;
  schedule_words: string | null;
  events: EventsView | null;
  operating_hours: string | null;
  /** Outside its operating hours: when they begin again. */
  closed_until: string | null;
  next_run: string | null;
  held_until: string | null;
  /** Why, when `quota_reserve` is what holds it. */
  held_by_reserve: string | null;
  /** Each of its agents that a usage limit holds. With a fallback that is free, the harness itself is not held. */
  held_agents: { agent: Kind; model: string | null; until: string }[];
  /** Each cap on its cost or its runs that keeps it from starting. `state` does not show them. */
  used_up_caps: { message: string; until: string }[];
  /** For one that has passed its `stale_after`: its last success, or else when it was first seen. */
  stale_since: string | null;
  /** Null for a resident. */
  max_parallel: number | null;
  /** The first of `active_runs`. */
  active_run: RunView | null;
  /** The runs that are under way, and then those that wait to start, each oldest first. Waiting events are not among them. */
  active_runs: RunView[];
  last_run: RunView | null;
  /** When `last_run` was skipped because it found nothing to do: the last one that did something. */
  last_real_run: RunView | null;
  consecutive_failures: number;
  cost_today_usd: number | null;
  pid: number | null;
  /** Whether a resident still runs with a command, folder or environment that the config has since changed. */
  needs_restart: boolean;
  /** When a resident entered its state. */
  since: string | null;
  /** How a resident last ended by itself, or why it could not start. */
  last_exit: string | null;
  /** The load error that keeps it from running. */
  error: string | null;
}

/** What is read once for all the harnesses, since a query costs more than its rows do. */
interface Records {
  holds: Hold[];
  active: Map<string, Task[]>;
  last: Map<string, Run[]>;
  lines: Map<string, LineSummary>;
  whyQueued(harness: OneShot, task: Task): string;
}

export function harnessViews(harnesses: Harness[], snapshot: Snapshot): HarnessView[] {
  const { store, now } = snapshot;
  const records: Records = {
    holds: store.holds.all(),
    active: Map.groupBy(store.tasks.owned(), (task) => task.harness),
    last: Map.groupBy(store.runs.lastOfEach(harnesses.map((harness) => harness.name)), (run) => run.harness),
    lines: lineSummaries(store),
    whyQueued: queueExplainer(snapshot),
  };
  return harnesses.map((harness) =>
    harness.mode === "oneshot" ? oneShotView(harness, snapshot, records) : residentView(harness, store, now),
  );
}

const maskFor = (harness: Harness): ((text: string) => string) =>
  maskOf(maskableIn(Object.entries(harness.env), harness));

const masked = (argv: string[] | null, harness: Harness): string[] | null => argv?.map(maskFor(harness)) ?? null;

/** A command may repeat a value of `env`, in a preset as in a harness. */
function maskedOrigins(harness: Harness): Harness["inherited"] {
  if (harness.extends.length === 0) return {};
  const mask = maskFor(harness);
  const isText = (key: string, value: unknown): value is string => key !== "preset" && typeof value === "string";
  return JSON.parse(JSON.stringify(harness.inherited), (key, value) => (isText(key, value) ? mask(value) : value));
}

function baseView(harness: Harness, state: HarnessView["state"], now: number): HarnessView {
  const opening = openingAt(harness.operatingHours, now);
  const argv =
    harness.mode === "resident" ? harness.argv : harness.agent.kind === "command" ? harness.agent.template : null;
  return {
    name: harness.name,
    adapter: kindOf(harness),
    mode: harness.mode,
    state,
    description: harness.description,
    file: harness.file,
    extends: harness.extends,
    inherited: maskedOrigins(harness),
    workdir: harness.workdir,
    prompt: null,
    prompt_file: null,
    prompt_missing: false,
    prompt_is_template: false,
    params: {},
    context: null,
    memory_dir: null,
    command: masked(argv, harness),
    model: null,
    schedule: null,
    schedule_words: null,
    events: null,
    operating_hours: harness.operatingHours,
    closed_until: opening > now ? rfc3339(opening) : null,
    next_run: null,
    held_until: null,
    held_by_reserve: null,
    held_agents: [],
    used_up_caps: [],
    stale_since: null,
    max_parallel: null,
    active_run: null,
    active_runs: [],
    last_run: null,
    last_real_run: null,
    consecutive_failures: 0,
    cost_today_usd: null,
    pid: null,
    needs_restart: false,
    since: null,
    last_exit: null,
    error: harness.error,
  };
}

function residentView(harness: Resident, store: Store, now: number): HarnessView {
  const { state, owner, tree, needsRestart, changedAt, message, failures } = store.residents.get(harness.name);
  // A serve that was killed could not write down that its residents went with it.
  if ((state === "running" || state === "restarting") && isOwnerDead(owner)) return baseView(harness, "stopped", now);
  return {
    ...baseView(harness, state, now),
    consecutive_failures: failures,
    pid: state === "running" ? (tree?.leader.pid ?? null) : null,
    needs_restart: state === "running" && needsRestart,
    since: rfc3339(changedAt),
    last_exit: message,
  };
}

function oneShotView(harness: OneShot, snapshot: Snapshot, records: Records): HarnessView {
  const { store, now } = snapshot;
  const { name, prompt, schedule } = harness;
  const standing = store.standings.get(name);
  const reserved = reserveBlock(snapshot, harness);
  const held = reserved?.until ?? heldUntil(harness, records.holds, now);
  const { running: underWay = [], queued = [] } = Object.groupBy(
    records.active.get(name) ?? [],
    (task) => task.state.is,
  );
  const active = [...underWay, ...queued].map(({ run }) => runView(run));
  const running = underWay[0]?.run;
  const step = running && liveStep(store.runFolder(running.id));
  const [last] = records.last.get(name) ?? [];
  const lastReal = last && foundNothing(last) ? store.runs.lastRealOf(name) : undefined;
  const line = records.lines.get(name) ?? NO_LINE;
  const armed = schedule !== null && harness.error === null;
  const state = running ? "running" : standing.paused ? "paused" : held ? "held" : armed ? "scheduled" : "idle";
  const caps = usedUpCaps(snapshot, harness);
  const cappedUntil = Math.max(0, ...caps.map((cap) => cap.until));

  return {
    ...baseView(harness, state, now),
    prompt: prompt?.kind === "inline" ? prompt.text : null,
    prompt_file: prompt?.kind === "file" ? prompt.path : null,
    prompt_missing: prompt?.kind === "file" && !statOf(prompt.path)?.isFile(),
    prompt_is_template: prompt?.isTemplate ?? false,
    params: harness.params,
    context: masked(harness.context, harness),
    memory_dir: harness.memory ? new MemoryFolder(store.folder, name).current : null,
    model: harness.agent.model,
    schedule: schedule?.expression ?? null,
    schedule_words: schedule && scheduleInWords(schedule),
    events: eventsView(harness, line, (task) => records.whyQueued(harness, task)),
    next_run: rfc3339(nextRunTime(harness, store, { now, standing, heldUntil: held, cappedUntil, queued, line })),
    held_until: rfc3339(held),
    held_by_reserve: reserved?.message ?? null,
    held_agents: agentsOf(harness).flatMap((agent) => {
      const until = freeAt(harness, agent, records.holds);
      return until > now ? { agent: agent.kind, model: agent.model, until: rfc3339(until) } : [];
    }),
    used_up_caps: caps.map(({ message, until }) => ({ message, until: rfc3339(until) })),
    stale_since: rfc3339(staleSince({ store, now }, harness)),
    max_parallel: harness.maxParallel,
    active_run: active[0] ?? null,
    active_runs: active,
    last_run: last ? runView(last) : null,
    last_real_run: lastReal ? runView(lastReal) : null,
    consecutive_failures: standing.failures,
    cost_today_usd: last || active.length > 0 ? store.spend.of(localDay(now), name) : null,
    pid: step && !isInPod(step) ? pidOf(step.tree) : null,
  };
}
