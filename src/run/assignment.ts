/** What goes into `execute` and what comes out. Through these, `run/` needs no store and no queue. */

import type { Agent } from "../agents/invocation.ts";
import type { AlertRaised } from "../alerts/raise.ts";
import type { Project, Settings } from "../config/model.ts";
import type { EarlierChange } from "../model/change.ts";
import type { QuotaWindow } from "../model/quota.ts";
import type { StopRequest } from "../model/reasons.ts";
import type { Findings, Run } from "../model/run.ts";
import type { SessionTotals } from "../store/sessions.ts";
import type { CostPart } from "../store/spend.ts";
import type { Store } from "../store/store.ts";
import type { Activity } from "./activity.ts";
import type { Plan, PlannedHarness } from "./plan.ts";
import type { Limit, Verdict } from "./verdict.ts";

/** What a process that runs harnesses has to tell whoever is looking. */
export type RunEvent =
  /** A record was made, or its outcome changed. */
  | { type: "run"; run: Run }
  | { type: "activity"; run: Run; activity: Activity }
  | AlertRaised
  | { type: "info" | "warning" | "error"; harness?: string; message: string };

/** What may still be spent, under the tightest cap. */
export interface Allowance {
  leftUsd: number;
  /** Names that cap, for a message. */
  cap: string;
  /** `today`, `this week` or `this month`; undefined for a cap on one run. */
  period?: string;
}

/** A run's own record, as far as the run may use it. None of these fails when the store does. */
export interface LiveRecord {
  /** Notes that the plan is on disk, waiting for the store if it must. False when the run was stopped first. */
  markBegun(): Promise<boolean>;
  /** Adds to the record at once, so that other processes see spend as it happens. */
  report(findings: Partial<Findings>): void;
  /** False once another process has taken the run over. */
  isOwned(): boolean;
  stopRequest(): StopRequest | null;
  /** Whether a usage limit or a reserve holds this agent of the run's harness. `justMet` is one that has no hold yet. */
  isHeld(agent: Agent, justMet?: Limit): boolean;
  /** Keeps what the agent has said of its subscription. False when the store refused. */
  noteQuota(agent: Agent, windows: QuotaWindow[]): boolean;
  /** Notes the limit or the lost login in `verdict`, for which the agent `to` takes over. It waits for the store if it must. */
  handOver(verdict: Verdict, from: string, to: string): Promise<void>;
  /** The payload of the run's event; undefined when it has none. Unlike the rest, it throws when the store cannot be read. */
  payload(): Uint8Array | undefined;
  /** Whether any harness runs `after` the run's own. */
  hasFollowers(): boolean;
  /** The harness's last changes that wait, and its last that were rejected, apart from those of the run's own task. */
  earlierChanges(): Promise<EarlierChange[]>;
  /** The task's other runs, and the pull request of one of its branches. It throws when the store cannot be read. */
  earlierRuns(branch: string | null): { runs: Run[]; pullRequest: string | null };
  /** The env files of the whole config. */
  secretFiles(): string[];
  sessionTotals(id: string): SessionTotals | undefined;
  allowance(harness: PlannedHarness, spentUsd: number | null): Allowance | null;
}

/** Where a run's files go. */
export type RunPaths = Pick<Store, "folder" | "runFolder" | "worktreeOf" | "ownFolderOf" | "systemPromptOf">;

/** A running record, handed to the process that is to carry it out. */
export interface Assignment {
  run: Run;
  /** Null for an adopted run, which goes by the plan in its folder. */
  plan: Plan | null;
  /** The harness's `env` as the config has it now. Its values are never stored. */
  env: PlannedHarness["env"];
  settings: Settings;
  record: LiveRecord;
  paths: RunPaths;
  /** The projects that the process has now. A sandbox protects their files. */
  projects(): Project[];
  now(): number;
  emit(event: RunEvent): void;
}

/** All that there is to record of a run that has ended. */
export interface RunReport {
  verdict: Verdict;
  findings?: Partial<Findings>;
  /** Whether no agent or command had done any work, one had, or `on_success` had begun too. Left out, it is unknown. */
  progress?: "none" | "work" | "publishing";
  /** The end of a failed check's output, masked. */
  checkOutput?: string;
  /** The agents that did their part, which shows that no limit holds them. */
  provenAgents?: Agent[];
  /** By id, the totals of each session whose CLI counts from the session's start. */
  sessions?: [string, SessionTotals][];
  /** The payload for a harness that runs after this one. It is read only when asked for. */
  answerFor?(follower: PlannedHarness): Uint8Array;
  costParts?: CostPart[];
  /** When that was not just now. */
  endedAt?: number;
}
