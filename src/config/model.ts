import type { Agent } from "../agents/invocation.ts";
import type { Kind } from "../agents/kinds.ts";
import type { FlagKind } from "../model/flags.ts";
import type { PromptSource } from "../prompt/source.ts";
import type { ScheduleSpec } from "../schedule/schedule.ts";
import type { Plain } from "./document.ts";
import type { ForgeSettings } from "./forge.ts";
import type { Metrics } from "./metrics.ts";
import type { AlertEvent, Notify } from "./notify.ts";
import type { Place, Problem } from "./problem.ts";
import type { Sandbox } from "./sandbox.ts";
import type { Webhooks } from "./webhook.ts";

// All of this is plain data with absolute paths and durations in milliseconds. A run keeps a part as JSON: see run/plan.ts.

export type Harness = OneShot | Resident;

interface Common {
  /** `project/name` for a project's harness. */
  name: string;
  /** The file that declares it. */
  file: string;
  /** The presets that it names. */
  extends: string[];
  /** What it has from them, by config key. A key within a table is dotted, as in `env.TOKEN` and `loop.max_ticks`. */
  inherited: Record<string, Inherited>;
  description: string | null;
  workdir: string;
  env: Record<string, string>;
  envFiles: string[];
  unsetEnv: string[];
  /** The weekly windows in which it may run, as the user wrote them. Null is always. */
  operatingHours: string | null;
  /** The names of variables whose values are not secret. */
  plainEnv: string[];
  /** Null leaves it to `[notify] events`. */
  notifyEvents: AlertEvent[] | null;
  /** Its first load error. A harness that has one is shown, as far as it could be read, but never run. */
  error: string | null;
}

export interface Inherited {
  /** The preset that the value is written in. */
  preset: string;
  /** As it is written there; null where it may be a secret. */
  value: Plain | null;
}

export interface OneShot extends Common {
  mode: "oneshot";
  agent: Agent;
  /** Each fallback takes over when the agents before it cannot use their accounts. */
  fallbacks: Agent[];
  /** Only a `command` can do without. */
  prompt: PromptSource | null;
  systemPromptFile: string | null;
  introspect: boolean;
  quiet: boolean;
  /** Runs once when serve starts. Null when the config does not say, which leaves it to a profile. */
  autostart: boolean | null;
  schedule: ScheduleSpec | null;
  catchUp: boolean;
  /** Its sources: the harnesses whose successes fire it, by full name; a glob of files; the names of webhooks. */
  after: string[];
  watch: string | null;
  webhooks: string[];
  /** The label that makes an issue a task. */
  issues: string | null;
  pullRequest: boolean;
  /** The most events that may wait. */
  maxQueued: number;
  /** Each parameter's default. One whose default is "" is required. */
  params: Record<string, string>;
  context: string[] | null;
  memory: boolean;
  /** Whether the user set `on_overlap`. Only then does it apply to events, which otherwise wait. */
  hasOverlapRule: boolean;
  onOverlap: "skip" | "queue" | "replace";
  /** 0 is no limit, for both. */
  timeoutMs: number;
  idleTimeoutMs: number;
  precondition: string[] | null;
  check: string[] | null;
  onSuccess: string[] | null;
  /** Their variables are for `precondition`, `context` and `on_success` alone. */
  outerEnvFiles: string[];
  retries: number;
  retryDelayMs: number;
  pauseAfter: number;
  allowDenials: boolean;
  maxCostUsd: number | null;
  maxTokens: number | null;
  caps: Caps;
  maxRunsPerDay: number | null;
  /** The percentage of a subscription's week that only runs by hand may use. Null leaves it to `[budget]`. */
  quotaReserve: number | null;
  /** The reserve where `[budget]` has none either. */
  defaultReserve: number;
  /** The names of the API keys that its agents will find in their environment. */
  billingVariables: string[];
  /** Harnesses of one group are held together. Null leaves it to a guess from `env`. */
  quotaGroup: string | null;
  /** The first and the longest hold for a usage limit that states no reset. */
  quotaBackoffMs: number;
  quotaBackoffMaxMs: number;
  /** 0 is off. */
  staleAfterMs: number;
  maxUnreviewed: number | null;
  keepRuns: number;
  /** A null `base` is the checkout's HEAD. */
  worktree: { setup: string[] | null; base: string | null } | null;
  /** The globs that tests match. Null when no proof is wanted. */
  testPaths: string[] | null;
  allowFlags: FlagKind[];
  /** See `isGuarded`. */
  guarded: boolean;
  /** Whether its inner steps run in an empty folder. `workdir`, which the user did not set, is then for the outer ones. */
  hasOwnFolder: boolean;
  sandbox: Sandbox | null;
  loop: Loop | null;
  /** Null is this machine. */
  runner: Runner | null;
  /** How many of its runs may go at once. */
  maxParallel: number;
}

export const hasEventSource = ({ after, watch, webhooks }: Pick<OneShot, "after" | "watch" | "webhooks">): boolean =>
  after.length > 0 || watch !== null || webhooks.length > 0;

/** A guarded job has a known agent CLI, and a worktree or outside input. Any other runs as its user would run it by hand. */
export function isGuarded(harness: Omit<OneShot, "guarded" | "hasOwnFolder" | "sandbox">): boolean {
  const { worktree, context } = harness;
  const hasInput = context !== null || hasEventSource(harness);
  return (worktree !== null || hasInput) && agentsOf(harness).some(({ kind }) => kind !== "command");
}

/** The one-shots that have a sandbox and no load error. */
export const confinedAmong = (harnesses: Harness[]): OneShot[] =>
  harnesses.filter((harness) => harness.mode === "oneshot").filter(({ sandbox, error }) => sandbox && error === null);

/** Whether its inner steps are kept from this machine, so that what they write is not to be trusted. */
export const isEnclosed = ({ sandbox, runner }: Pick<OneShot, "sandbox" | "runner">): boolean =>
  sandbox !== null || runner !== null;

/** A Kubernetes cluster, and the Pod that a run gets there. */
export interface Runner {
  name: string;
  image: string;
  /** Null leaves it to kubectl, for both. */
  context: string | null;
  namespace: string | null;
  /** As Kubernetes quantities. */
  cpu: string | null;
  memory: string | null;
  /** The Secrets that become the Pod's environment. */
  secrets: string[];
  /** YAML that is merged into the Pod. */
  podFile: string | null;
  maxConcurrent: number;
  startTimeoutMs: number;
}

/** The most that may be spent in a local day, week from Monday, and month. */
export type Caps = Record<"daily" | "weekly" | "monthly", number | null>;

export interface Role {
  agent: Agent;
  fallbacks: Agent[];
  /** Replaces the role's built-in instructions. */
  instructions: PromptSource | null;
}

export interface Loop {
  maxTicks: number;
  /** Null allows every path. */
  allowedPaths: string[] | null;
  forbiddenPaths: string[];
  maxFiles: number | null;
  maxLines: number | null;
  implement: Role;
  verify: Role;
  orchestrate: Role | null;
}

export interface Resident extends Common {
  mode: "resident";
  kind: Kind;
  /** The program and its arguments, with `{workdir}` still in them. In a `command`'s it is plain text. */
  argv: string[];
  /** Null when the config does not say, which leaves it to a profile. */
  enabled: boolean | null;
  restart: "no" | "always" | "unless-stopped" | "on-failure";
  restartDelayMs: number;
}

export interface Profile {
  name: string;
  description: string | null;
  harnesses: string[];
  /** True of at most one profile. */
  autostart: boolean;
}

export interface Price {
  inputPerMtok: number;
  outputPerMtok: number;
  cacheReadPerMtok: number;
  cacheWritePerMtok: number;
}

export interface Settings {
  /** The main config, where these come from. */
  file: string;
  watchConfig: boolean;
  /** 0 keeps records for ever. */
  historyMs: number;
  maxLogBytes: number;
  scrollback: number;
  /** Whether a guarded harness with no `sandbox` key is confined. */
  sandbox: boolean;
  caps: Caps;
  quotaReserve: number | null;
  /** Whether the built-in price table also prices the CLIs that never report dollars. */
  estimate: boolean;
  /** On this machine. Each runner has its own. */
  maxConcurrent: number;
  runners: Map<string, Runner>;
  prices: Map<string, Price>;
  notify: Notify;
  webhooks: Webhooks;
  metrics: Metrics;
  forges: ForgeSettings[];
}

/** What one config file, with its drop-ins, loads to. */
export interface ConfigFile {
  path: string;
  harnesses: Harness[];
  tasks: TasksTable | null;
  /** Where each harness that has an `after` says so. One that names another file is checked once both are loaded. */
  afterPlaces: Map<string, Place>;
  problems: Problem[];
  /** The files and folders whose change calls for loading it again. */
  sources: string[];
}

/** `[tasks]`, with what it has from presets. */
export interface TasksTable {
  /** As a task stores them. */
  keys: Record<string, Plain>;
  /** It is never run. It has the table's error, the values of its `env` and the files that it names. */
  harness: OneShot;
}

export interface MainConfig extends ConfigFile {
  /** `harness_d`. */
  dropInFolder: string | null;
  settings: Settings;
  profiles: Profile[];
}

export interface Project extends ConfigFile {
  name: string;
  /** Whether its file differs from the version that is served. */
  isChanged?: boolean;
}

/** The harnesses of a file and the one that stands for its `[tasks]`, for a caller that guards the files that they name. */
export const declaredIn = ({ harnesses, tasks }: ConfigFile): Harness[] =>
  tasks ? [...harnesses, tasks.harness] : harnesses;

/** The `defaultReserve` of work that can come in any amount. */
export const BACKLOG_RESERVE = 20;

export const envFilesOf = (harness: { envFiles: string[]; outerEnvFiles?: string[] }): string[] => [
  ...harness.envFiles,
  ...(harness.outerEnvFiles ?? []),
];

export const secretFilesOf = (
  harnesses: Parameters<typeof envFilesOf>[0][],
  { notify, webhooks, metrics, forges }: Settings,
): string[] =>
  [
    harnesses.flatMap(envFilesOf),
    notify.envFiles,
    webhooks.files,
    metrics.tokenFile ?? [],
    forges.flatMap(({ secretFiles }) => secretFiles),
  ].flat();

export function kindOf(harness: Harness): Kind {
  return harness.mode === "oneshot" ? harness.agent.kind : harness.kind;
}

/** For each part that an agent plays in a run of the harness: its agent, then the fallbacks. */
export function lineUpsOf(harness: Pick<OneShot, "agent" | "fallbacks" | "loop">): Agent[][] {
  const { loop } = harness;
  const parts = loop ? [loop.implement, loop.verify, loop.orchestrate] : [harness];
  return parts.flatMap((part) => (part ? [[part.agent, ...part.fallbacks]] : []));
}

/** Every agent that a run of the harness may start. */
export const agentsOf = (harness: Pick<OneShot, "agent" | "fallbacks" | "loop">): Agent[] => lineUpsOf(harness).flat();

/** The kind of each agent that the harness may start. */
export const kindsStartedBy = (harness: Harness): Kind[] =>
  harness.mode === "oneshot" ? agentsOf(harness).map(({ kind }) => kind) : [harness.kind];

/** Every file that a run of the harness reads a prompt from. */
export function promptFilesOf(harness: Pick<OneShot, "prompt" | "loop" | "systemPromptFile">): string[] {
  const { prompt, loop, systemPromptFile } = harness;
  const sources = [prompt, ...[loop?.implement, loop?.verify, loop?.orchestrate].map((role) => role?.instructions)];
  return [
    ...sources.flatMap((source) => (source?.kind === "file" ? source.path : [])),
    ...(systemPromptFile ? [systemPromptFile] : []),
  ];
}
