import type { Kind } from "../agents/kinds.ts";
import { type Harness, kindOf, type OneShot, type Resident } from "../config/model.ts";
import { pidOf } from "../launchers/local.ts";
import { statOf } from "../platform/files.ts";
import { maskOf } from "../platform/mask.ts";
import { heldUntil } from "../queue/holds.ts";
import { staleSince } from "../queue/stale.ts";
import { secretsAmong } from "../run/environment.ts";
import { liveStep } from "../run/journal.ts";
import { parseSchedule, scheduleInWords, signatureOf } from "../schedule/parse.ts";
import type { Hold } from "../store/holds.ts";
import { isOwnerDead } from "../store/owner.ts";
import type { ResidentState } from "../store/residents.ts";
import type { Run } from "../store/run.ts";
import type { Store } from "../store/store.ts";
import { localDay, rfc3339 } from "../text/time.ts";
import { type RunView, runView } from "./run-view.ts";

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
  workdir: string;
  prompt: string | null;
  prompt_file: string | null;
  prompt_missing: boolean;
  /** A command's template, or a resident's argv. */
  command: string[] | null;
  model: string | null;
  schedule: string | null;
  schedule_words: string | null;
  next_run: string | null;
  held_until: string | null;
  /** For one that has passed its `stale_after`: its last success, or else when it was first seen. */
  stale_since: string | null;
  /** The run that is under way, or else waiting to start. */
  active_run: RunView | null;
  last_run: RunView | null;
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
  active: Map<string, Run[]>;
  last: Map<string, Run[]>;
}

export function harnessViews(harnesses: Harness[], store: Store, now: number): HarnessView[] {
  const byHarness = (runs: Run[]): Map<string, Run[]> => Map.groupBy(runs, (run) => run.harness);
  const records: Records = {
    holds: store.holds.all(),
    active: byHarness(store.runs.active()),
    last: byHarness(store.runs.lastOfEach(harnesses.map((harness) => harness.name))),
  };
  return harnesses.map((harness) =>
    harness.mode === "oneshot" ? oneShotView(harness, store, records, now) : residentView(harness, store),
  );
}

/** When the schedule fires next after `after`, by the stored phase where there is one. */
export function nextFiring({ name, schedule }: OneShot, store: Store, after: number, now = after): number | null {
  if (!schedule) return null;
  const stored = store.slots.get(name);
  const slot = stored?.signature === signatureOf(schedule) ? stored : { anchor: now, decided: -Infinity };
  return parseSchedule(schedule).next(Math.max(after, slot.decided), slot.anchor);
}

function baseView(harness: Harness, state: HarnessView["state"]): HarnessView {
  const argv =
    harness.mode === "resident" ? harness.argv : harness.agent.kind === "command" ? harness.agent.template : null;
  return {
    name: harness.name,
    adapter: kindOf(harness),
    mode: harness.mode,
    state,
    description: harness.description,
    file: harness.file,
    workdir: harness.workdir,
    prompt: null,
    prompt_file: null,
    prompt_missing: false,
    command: argv?.map(maskOf(secretsAmong(Object.entries(harness.env), harness))) ?? null,
    model: null,
    schedule: null,
    schedule_words: null,
    next_run: null,
    held_until: null,
    stale_since: null,
    active_run: null,
    last_run: null,
    consecutive_failures: 0,
    cost_today_usd: null,
    pid: null,
    needs_restart: false,
    since: null,
    last_exit: null,
    error: harness.error,
  };
}

function residentView(harness: Resident, store: Store): HarnessView {
  const { state, owner, tree, needsRestart, changedAt, message, failures } = store.residents.get(harness.name);
  // A serve that was killed could not write down that its residents went with it.
  if ((state === "running" || state === "restarting") && isOwnerDead(owner)) return baseView(harness, "stopped");
  return {
    ...baseView(harness, state),
    consecutive_failures: failures,
    pid: state === "running" ? (tree?.leader.pid ?? null) : null,
    needs_restart: state === "running" && needsRestart,
    since: rfc3339(changedAt),
    last_exit: message,
  };
}

function oneShotView(harness: OneShot, store: Store, records: Records, now: number): HarnessView {
  const { name, prompt, schedule } = harness;
  const standing = store.standings.get(name);
  const held = heldUntil(harness, records.holds, now);
  const [active] = records.active.get(name) ?? [];
  const running = active?.outcome === "running" ? active : undefined;
  const step = running && liveStep(store.runFolder(running.id));
  const [last] = records.last.get(name) ?? [];
  const armed = schedule !== null && harness.error === null;

  const nextRun = (): number | null => {
    if (standing.paused === "manual" || harness.error !== null) return null;
    if (active?.notBefore && !running) return active.notBefore;
    if (held !== null && standing.owed && !standing.paused) return held;
    const dayOfPauseEnds = standing.paused ? new Date(standing.pausedAt ?? now).setHours(24, 0, 0, -1) : 0;
    return nextFiring(harness, store, Math.max(now, held ?? 0, dayOfPauseEnds), now);
  };

  return {
    ...baseView(
      harness,
      running ? "running" : standing.paused ? "paused" : held ? "held" : armed ? "scheduled" : "idle",
    ),
    prompt: prompt?.kind === "inline" ? prompt.text : null,
    prompt_file: prompt?.kind === "file" ? prompt.path : null,
    prompt_missing: prompt?.kind === "file" && !statOf(prompt.path)?.isFile(),
    model: harness.agent.model,
    schedule: schedule?.expression ?? null,
    schedule_words: schedule && scheduleInWords(schedule),
    next_run: rfc3339(nextRun()),
    held_until: rfc3339(held),
    stale_since: rfc3339(staleSince({ store, now }, harness)),
    active_run: active ? runView(active) : null,
    last_run: last ? runView(last) : null,
    consecutive_failures: standing.failures,
    cost_today_usd: last || active ? store.spend.of(localDay(now), name) : null,
    pid: step ? pidOf(step.tree) : null,
  };
}
