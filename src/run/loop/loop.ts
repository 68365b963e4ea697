/**
 * A goal, worked on in ticks: implement → blast radius → check → verify → orchestrate.
 * Every effect is a step or a `journal.once`, so after a crash this same code replays to where it was and goes on.
 */

import { type Loop, promptFilesOf, type Role } from "../../config/model.ts";
import { abridge, oneLine } from "../../text/plain.ts";
import { plural } from "../../text/words.ts";
import type { RunContext } from "../context.ts";
import { continuingMessage, withEarlierReplies, withHistory } from "../continuing.ts";
import { runHelper } from "../step/helper.ts";
import { asks, failure, RunEnded, SUCCESS, timedOut, type Verdict } from "../verdict.ts";
import { keepingIgnored } from "../worktree/ignored.ts";
import { commitMessage } from "../worktree/message.ts";
import type { Worktree } from "../worktree/worktree.ts";
import { type Assessment, assessmentIn, directionIn } from "./answers.ts";
import { findBreach } from "./blast-radius.ts";
import type { Feedback, Situation } from "./briefing.ts";
import { endsRun, firstTickOf, type RoleAnswer, runRole, timeLeft } from "./role.ts";

export async function runLoop(context: RunContext, loop: Loop, prompt: string, tree: Worktree): Promise<Verdict> {
  const { continuation } = context;
  const first = firstTickOf(context, loop);
  const isReply = continuation?.why === "message";
  const goal = continuation ? (isReply ? withHistory : withEarlierReplies)(context, prompt, continuation) : prompt;
  const feedback: Feedback[] = [];
  let unchanged = 0;
  let shortfall = "";

  for (let number = first; number <= loop.maxTicks; number++) {
    await context.journal.once(`${number}-begun`, () => void context.requireAllowance(shortfall));
    context.report({ ticks: number });
    const news = continuation && !isReply && number === first ? continuingMessage(context, continuation) : undefined;
    const tick = new Tick(context, tree, { loop, goal, tick: number, base: tree.base, feedback, news });

    const { changed, verdict } = await keepingIgnored(context, tree, `${number}-implement`, () => tick.implement());
    unchanged = changed ? 0 : unchanged + 1;
    if (unchanged === 2) return stall(context, verdict, shortfall);

    const checkFault = await tick.check();
    const assessment = await tick.verify(checkFault);
    if (assessment.passed) return { ...SUCCESS, message: assessment.reason };
    shortfall = assessment.reason;
    // After the last tick nobody could use the guidance.
    if (loop.orchestrate && number < loop.maxTicks) await tick.orchestrate(loop.orchestrate);
  }
  return failure("out_of_ticks", `the goal was not met in ${plural(loop.maxTicks, "tick")}: ${shortfall}`);
}

/** While retries are left, a failing implementer's own verdict stands, since `stalled` is never retried. */
function stall({ run, harness }: RunContext, implementer: Verdict, shortfall: string): Verdict {
  const fault = faultOf("implementer", implementer);
  if (fault && run.attempt <= harness.retries) return implementer;
  return failure("stalled", `two ticks in a row changed nothing: ${fault ?? shortfall}`);
}

const faultOf = (who: Feedback["from"], { outcome, reason, message }: Verdict): string | null =>
  outcome === "success" ? null : `the ${who} failed (${reason}): ${message}`;

const brief = (text: string): string => abridge(oneLine(text), 600);

class Tick {
  readonly #context: RunContext;
  readonly #tree: Worktree;
  readonly #situation: Situation;
  /** The files as the implementer left them. */
  #snapshot = "";

  constructor(context: RunContext, tree: Worktree, situation: Situation) {
    this.#context = context;
    this.#tree = tree;
    this.#situation = situation;
  }

  /** Runs the implementer and keeps its work, however it ended, unless that breaks the blast radius. */
  async implement(): Promise<{ changed: boolean; verdict: Verdict }> {
    const [context, tree] = [this.#context, this.#tree];
    const { implement } = this.#situation.loop;
    const before = tree.tip;
    const { verdict, answer } = await runRole(context, "implement", implement, this.#situation, tree.cwd).catch(
      async (error) => {
        // One agent may have worked before the next could not start.
        if (error instanceof RunEnded) tree.tip = (await this.#keep("")).tip;
        throw error;
      },
    );
    const kept = await this.#once("kept", () => this.#keep(answer));
    if (kept.breach) throw new RunEnded(failure("out_of_scope", kept.breach));
    tree.tip = kept.tip;
    await tree.moveBase();
    this.#situation.base = tree.base;
    this.#snapshot = kept.snapshot;
    this.#endOn(verdict);
    await this.#restore("implement");

    const fault = faultOf("implementer", verdict);
    if (fault) await this.#announce("implement", false, fault);
    this.#note("implementer", [answer, fault].filter(Boolean).join("\n"));
    return { changed: tree.tip !== before, verdict };
  }

  /** Makes one commit on the last good one and on what was merged: the agent's own commits could hold what its final tree does not. */
  async #keep(summary: string): Promise<{ snapshot: string; breach: string | null; tip: string }> {
    const [{ harness, settings }, tree] = [this.#context, this.#tree];
    const { loop, tick } = this.#situation;
    const { snapshot, work } = await tree.collect();
    const message = commitMessage(this.#context, summary, tick);
    const tip = await tree.commit(work, [tree.tip, ...(await tree.takenIn())], message);
    const breach = await findBreach(tree, tip, loop, [settings.file, harness.file, ...promptFilesOf(harness)]);
    return { snapshot, breach, tip: breach ? tree.tip : tip };
  }

  /** What is wrong according to the check; null when it passes, or there is none. */
  async check(): Promise<string | null> {
    const { check: argv, timeoutMs } = this.#context.harness;
    if (!argv) return null;
    const name = `${this.#situation.tick}-check`;
    const deadline = { limitMs: timeLeft(this.#context, name), overdue: timedOut(timeoutMs) };
    const { verdict, output } = await runHelper(this.#context, {
      key: "check",
      name,
      argv,
      cwd: this.#tree.cwd,
      deadline,
    });
    await this.#restore("check");
    await this.#announce("check", verdict.message === null, verdict.message ?? "check passed");
    this.#note("check", verdict.message === null ? "The check passed." : `The check failed.\n${output}`);
    return verdict.message;
  }

  async verify(checkFault: string | null): Promise<Assessment> {
    const { verdict, answer, briefing } = await this.#review("verify", this.#situation.loop.verify);
    const fault = faultOf("verifier", verdict);
    const { passed, reason } = fault ? { passed: false, reason: fault } : assessmentIn(answer, briefing);
    this.#note("verifier", reason);
    const overruled = passed && checkFault !== null;
    await this.#announce(
      "verify",
      passed && !overruled,
      `${passed ? "pass" : "fail"}${overruled ? ", overruled by the check" : ""}: ${brief(reason)}`,
    );
    return overruled ? { passed: false, reason: checkFault } : { passed, reason: brief(reason) };
  }

  async orchestrate(role: Role): Promise<void> {
    const { verdict, answer, briefing } = await this.#review("orchestrate", role);
    const direction = verdict.outcome === "success" ? directionIn(answer, briefing) : undefined;
    if (!direction)
      return this.#announce("orchestrate", false, "the orchestrator gave no direction; going on without one");
    await this.#announce(
      "orchestrate",
      !direction.stop,
      `${direction.stop ? "stop" : "continue"}: ${brief(direction.guidance)}`,
    );
    if (direction.stop) throw new RunEnded(asks(brief(direction.guidance) || "the orchestrator stopped the loop"));
    this.#note("orchestrator", direction.guidance);
  }

  /** Runs a role that only looks. Its changes are discarded, and the run's answer stays the implementer's. */
  async #review(name: "verify" | "orchestrate", role: Role): Promise<RoleAnswer> {
    const { answer, sessionId, exitCode } = this.#context.findings;
    const reply = await runRole(this.#context, name, role, this.#situation, this.#tree.cwd).finally(() =>
      Object.assign(this.#context.findings, { answer, sessionId, exitCode }),
    );
    this.#endOn(reply.verdict);
    await this.#restore(name);
    return reply;
  }

  #endOn(verdict: Verdict): void {
    if (verdict.reason === "usage_limit") this.#context.findings.ticks = this.#situation.tick - 1;
    if (endsRun(verdict)) throw new RunEnded(verdict);
  }

  #once<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    return this.#context.journal.once(`${this.#situation.tick}-${name}`, work);
  }

  async #restore(after: string): Promise<void> {
    const { baseline } = this.#tree;
    // What a check leaves in a submodule is not the next implementer's doing.
    baseline.submodules = await this.#once(`restored-after-${after}`, () => this.#tree.restore(this.#snapshot));
  }

  #announce(by: string, ok: boolean, text: string): Promise<void> {
    return this.#once(`announced-${by}`, () => this.#context.show({ type: "verdict", ok, text }));
  }

  #note(from: Feedback["from"], text: string): void {
    if (text) this.#situation.feedback.push({ tick: this.#situation.tick, from, text });
  }
}
