import { join } from "node:path";

/** The files of one process of a run. */
export interface StepFiles {
  stdout: string;
  stderr: string;
  exit: string;
  lifeline: string;
  prompt: string;
  /** The folder of an agent's side files. */
  sideLogs: string;
}

export type RunFolder = ReturnType<typeof runFolderAt>;

/** The layout of a run's private folder. */
export const runFolderAt = (path: string) => ({
  path,
  /** What the run is to do. */
  plan: join(path, "plan.json"),
  /** How far the run has got, for whoever watches it next. */
  journal: join(path, "journal.json"),
  /** What happened, readable and with secrets masked, as JSON lines. */
  activity: join(path, "activity.jsonl"),
  /** The prompt as the agent got it. */
  prompt: join(path, "prompt.md"),
  /** The prompt as the user had written it when the run began, where more goes into it. */
  promptSource: join(path, "prompt-source.md"),
  /** What goes below the prompt, masked. */
  data: join(path, "data.txt"),
  /** The task's issue, as its agent is told it. */
  issue: join(path, "issue.md"),
  /** The run's event as JSON, and its payload alone. */
  event: join(path, "event.json"),
  payload: join(path, "payload"),
  /** The run's own copy of its harness's memory. */
  memory: join(path, "memory"),
  /** The agent's whole answer, masked, for `check` and `on_success`. */
  answer: join(path, "answer.md"),
  /** What an agent with no `workdir` left in its folder. */
  work: join(path, "work"),
  /** For a run in a Pod: its agents' sessions, as a tar that only another Pod unpacks. */
  sessions: join(path, "sessions.tar"),
  /** The sessions of its confined agents, in a folder for each id. */
  transcripts: join(path, "transcripts"),
  /** For a run in a dirty checkout: the files that it found uncommitted, and the ref that has them. */
  before: join(path, "before.json"),
  /** The files that its agent made in a worktree, and that git ignores. */
  ignored: join(path, "ignored"),
  /** The HOME of its confined steps. */
  home: join(path, "home"),
  /** What an agent's CLI writes beside its stream. It lasts for one step. */
  side: join(path, "side"),
  step: (name: string): StepFiles => ({
    stdout: join(path, `${name}.stdout`),
    stderr: join(path, `${name}.stderr`),
    exit: join(path, `${name}.exit`),
    lifeline: join(path, `${name}.fifo`),
    prompt: join(path, `${name}.prompt.md`),
    sideLogs: join(path, "side", "logs"),
  }),
});
