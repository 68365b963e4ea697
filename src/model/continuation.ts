/** Something that was said to or by a task's agent. */
export interface Message {
  /** `forge` is a trusted person there, and `ci` its failed checks. */
  from: "user" | "agent" | "forge" | "ci" | "check";
  text: string;
}

/** Whether it is a reason for the task to run again. */
export const isReply = ({ from }: Message): boolean => ["user", "forge", "ci"].includes(from);

/** All that a later run of a task needs in order to go on from an earlier one. */
export interface Continuation {
  /** The earlier run. */
  from: number;
  /** `interruption` is a shutdown, a reboot, a cap or an outside fault. */
  why: "message" | "retry" | "limit" | "interruption";
  /** The earlier run's message, which says what went wrong. */
  ending: string | null;
  /** What this run is to act on, in order: the user's reply, the end of a failed check's output. */
  messages: Message[];
  /** The replies before those, and the questions that they answered, for an agent whose session cannot be resumed. */
  earlierMessages: Message[];
  /** The agent that finished the earlier run; null where that was not recorded. */
  agent: { kind: string; model: string | null } | null;
  sessionId: string | null;
  answer: string | null;
  /** How many ticks a loop had made. */
  ticks: number | null;
  /** Where its worktree was. Some CLIs can resume a session only at the same path. */
  worktreePath: string | null;
  /** Its branch, to be continued. Null when it left none or that has been decided, and a new one is started. */
  branch: {
    name: string;
    repository: string;
    base: string;
    target: string | null;
    /** The commit at which the agent left it. */
    tip?: string | null;
    /** The commit that `on_success` has been run for, if any. */
    publishedTip: string | null;
    /** The commit whose flags `harness publish` has cleared, if any. */
    clearedTip?: string | null;
  } | null;
  /** Whether its branch is not continued because it holds a secret. */
  leftSecret?: boolean;
}
