import type { FailureReason } from "../../model/reasons.ts";
import { formatDuration, HOUR } from "../../text/duration.ts";
import { shellWords } from "../../text/plain.ts";
import type { RunContext } from "../context.ts";
import { failure, LOST, RunEnded, SUCCESS, type Verdict } from "../verdict.ts";
import { describeExit } from "./judge.ts";
import { runStep, type StepRequest } from "./step.ts";

export interface Helper extends Pick<StepRequest, "wholeStdout"> {
  /** The config key that gave `argv`. */
  key: "precondition" | "context" | "check" | "worktree_setup" | "on_success";
  argv: string[];
  cwd: string;
  /** In a loop: the step's own name, and the time that the run has left. */
  name?: string;
  /** What its heading says in place of `key`. */
  title?: string;
  deadline?: { limitMs: number; overdue: Verdict };
}

const REASON_OF: Record<Helper["key"], FailureReason> = {
  precondition: "precondition",
  context: "context",
  check: "check",
  on_success: "on_success",
  // So that it is retried: it usually needs the network.
  worktree_setup: "exit",
};

/** Runs one of the user's own commands. It gets the harness's `timeout` afresh, and an hour where that is lifted. */
export async function runHelper(
  context: RunContext,
  helper: Helper,
): Promise<{ verdict: Verdict; exitCode: number | null; output: string }> {
  const { key, argv, cwd, name = key, title = key, deadline, wholeStdout } = helper;
  const reason = REASON_OF[key];
  const readsPayload = context.input.event && (key === "precondition" || key === "context");
  const limitMs = context.harness.timeoutMs || HOUR;
  const { tally, exit, stopped } = await runStep(context, {
    name,
    heading: `${title}: ${context.environment.mask(shellWords(argv))}`,
    cwd,
    isOuter: key === "precondition" || key === "context" || key === "on_success",
    wholeStdout,
    env: {
      ...((key === "check" || key === "on_success") && { HARNESS_ANSWER_FILE: context.folder.answer }),
      ...(key === "on_success" && { HARNESS_BRANCH: context.findings.branch ?? "" }),
    },
    limitMs: deadline?.limitMs || limitMs,
    overdue: deadline?.limitMs ? deadline.overdue : failure(reason, `${key} took more than ${formatDuration(limitMs)}`),
    unstartable: key === "worktree_setup" ? "spawn" : reason,
    prepare: async () => ({ argv, stdin: readsPayload ? context.folder.payload : undefined }),
  });
  if (stopped && stopped !== "lingered") throw new RunEnded(stopped);
  if (exit.code === null && exit.unwatched) throw new RunEnded(LOST);
  const verdict = exit.code === 0 ? SUCCESS : failure(reason, `${key} ${describeExit(tally, exit.code)}`);
  return { verdict, exitCode: exit.code, output: `${tally.stdout}${tally.stderr}`.trim() };
}
