import type { AgentKind } from "../agents/kinds.ts";
import type { Run } from "../store/run.ts";

/** What goes into one firing, beside the harness itself. A retry, a release and `rerun` keep it. */
export interface RunInput {
  reply?: Reply;
}

/** A message to the agent of an earlier run, with all that it takes to go on from there. */
export interface Reply {
  /** The earlier run. */
  to: number;
  message: string;
  /** The agent that finished it; null where that was not recorded. */
  agent: { kind: AgentKind; model: string | null } | null;
  sessionId: string | null;
  answer: string | null;
  /** Where its worktree was. Some CLIs can resume a session only at the same path. */
  worktreePath: string | null;
  /** Its branch, to be continued. Null when it left none or that has been decided, and a new one is started. */
  branch: {
    name: string;
    repository: string;
    base: string;
    target: string | null;
    /** The commit that `on_success` has been run for, if any. */
    publishedTip: string | null;
  } | null;
}

export const inputOf = ({ input }: Pick<Run, "input">): RunInput => (input === null ? {} : JSON.parse(input));
