import type { Project, Settings } from "../config/model.ts";
import type { Forge } from "../forge/forge.ts";
import type { Continuation, Message } from "../model/continuation.ts";
import type { RunInput } from "../model/input.ts";
import type { Findings, Run } from "../model/run.ts";
import { sha256 } from "../platform/native.ts";
import { uptimeMs } from "../platform/process-table.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { UserError } from "../text/errors.ts";
import { ACTIVITY_SHARE, type Activity, ActivityWriter } from "./activity.ts";
import type { Allowance, Assignment, LiveRecord, RunPaths } from "./assignment.ts";
import { RunEnvironment } from "./environment.ts";
import { didWork, Journal, type Progress } from "./journal.ts";
import type { Plan, PlannedHarness } from "./plan.ts";
import type { Enclosure } from "./step/enclosure.ts";
import { tokensUsed, usageOf } from "./step/usage.ts";
import { overCap, RunEnded, STOPPED, type Verdict } from "./verdict.ts";

/** Marks every process of the run. It follows from the record, so they can be found even when the run's folder is gone. */
export function processTag({ run, paths }: Assignment): string {
  return sha256(`${paths.runFolder(run.id).path} ${run.startedAt}`).slice(0, 32);
}

/** What the steps of one run share. */
export class RunContext {
  readonly run: Run;
  readonly harness: PlannedHarness;
  readonly input: RunInput;
  readonly continuation: Continuation | null;
  readonly replies: Message[];
  readonly settings: Settings;
  readonly paths: RunPaths;
  readonly projects: () => Project[];
  readonly folder: RunFolder;
  readonly tag: string;
  readonly isAdopted: boolean;
  readonly journal: Journal;
  readonly environment: RunEnvironment;
  readonly findings: Partial<Findings>;
  readonly record: LiveRecord;
  readonly now: () => number;
  /** Where its inner steps go, when that is a sandbox or a Pod. */
  enclosure?: Enclosure;
  /** For a harness with `pull_request`, once its token has been found. */
  forge?: Forge;
  readonly #assignment: Assignment;
  readonly #activity: ActivityWriter;

  constructor(assignment: Assignment, plan: Plan, progress?: Progress) {
    const { run, settings, paths } = assignment;
    this.#assignment = assignment;
    this.run = run;
    this.harness = plan.harness;
    this.input = plan.input;
    this.continuation = plan.continuation;
    this.replies = plan.replies ?? [];
    this.settings = settings;
    this.paths = paths;
    this.projects = assignment.projects;
    this.folder = paths.runFolder(run.id);
    this.tag = processTag(assignment);
    this.isAdopted = assignment.plan === null;
    this.journal = new Journal(this.folder, progress, () => this.requireOwnership());
    // An adopted run has spent money already, and its caps must know.
    this.findings = usageOf(this.journal.steps);
    this.environment = new RunEnvironment(assignment, plan, this.journal);
    this.record = assignment.record;
    this.now = assignment.now;
    this.#activity = new ActivityWriter(this.folder.activity, settings.maxLogBytes * ACTIVITY_SHARE);
  }

  /** Whether the machine has gone down since the run began, which may have cost its files their last writes. */
  get outlivedBoot(): boolean {
    return this.isAdopted && (this.run.startedAt ?? 0) < this.now() - uptimeMs();
  }

  /** Whether its worktree has been changed by this task, which may then be the cause of a fault in there. */
  get hasOwnFiles(): boolean {
    return this.harness.worktree !== null && (!!this.continuation?.branch || this.journal.steps.some(didWork));
  }

  /** Adds to the run's readable log. */
  show(...batch: Activity[]): void {
    for (const activity of this.#activity.append(batch))
      this.#assignment.emit({ type: "activity", run: this.run, activity });
  }

  /** Adds to the findings, and to the record at once. */
  report(findings: Partial<Findings>): void {
    this.record.report(Object.assign(this.findings, findings));
  }

  /** Throws when another process took the run over while this one was suspended. It must then touch nothing more. */
  requireOwnership(): void {
    if (!this.record.isOwned()) throw new UserError("another process has taken the run over");
  }

  /** The verdict to end with, when somebody has asked for the run to stop. */
  requestedStop(): Verdict | null {
    const request = this.record.stopRequest();
    return request && STOPPED[request];
  }

  /** What the run may still spend, given the cost that it has reported. */
  allowance(): Allowance | null {
    return this.record.allowance(this.harness, this.findings.costUsd ?? null);
  }

  /** As `allowance`, but ends the run when no dollars or no tokens are left. `detail` is added to the message. */
  requireAllowance(detail?: string): Allowance | null {
    const usedUp = (cap: string, period?: string): RunEnded =>
      new RunEnded(overCap(`${cap} is used up${detail ? `: ${detail}` : ""}`, period));
    const { maxTokens } = this.harness;
    const allowance = this.allowance();
    // Other runs used up a shared cap before this run's agent started, so the run is skipped and does not fail.
    if (allowance?.period && allowance.leftUsd <= 0 && !this.findings.promptSha256)
      throw new RunEnded({
        outcome: "skipped",
        reason: "budget",
        message: `${allowance.cap} is used up for ${allowance.period}`,
        sharedCap: true,
      });
    if (allowance && allowance.leftUsd <= 0) throw usedUp(allowance.cap, allowance.period);
    if (maxTokens && tokensUsed(this.journal.steps) >= maxTokens) throw usedUp(`max_tokens = ${maxTokens}`);
    return allowance;
  }
}
