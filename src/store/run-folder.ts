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

/** The layout of a run's private folder. */
export class RunFolder {
  readonly path: string;
  /** What the run is to do. */
  readonly plan: string;
  /** How far the run has got, for whoever watches it next. */
  readonly journal: string;
  /** What happened, readable and with secrets masked, as JSON lines. */
  readonly activity: string;
  /** The prompt as the agent got it. */
  readonly prompt: string;
  /** The prompt as the user had written it when the run began, where more goes into it. */
  readonly promptSource: string;
  /** What goes below the prompt, masked. */
  readonly data: string;
  /** The task's issue, as its agent is told it. */
  readonly issue: string;
  /** The run's event as JSON, and its payload alone. */
  readonly event: string;
  readonly payload: string;
  /** The run's own copy of its harness's memory. */
  readonly memory: string;
  /** The agent's whole answer, masked, for `check` and `on_success`. */
  readonly answer: string;
  /** What an agent with no `workdir` left in its folder. */
  readonly work: string;
  /** For a run in a Pod: its agents' sessions, as a tar that only another Pod unpacks. */
  readonly sessions: string;
  /** The sessions of its confined agents, in a folder for each id. */
  readonly transcripts: string;
  /** For a run in a dirty checkout: the files that it found uncommitted, and the ref that has them. */
  readonly before: string;
  /** The files that its agent made in a worktree, and that git ignores. */
  readonly ignored: string;
  /** The HOME of its confined steps. */
  readonly home: string;
  /** What an agent's CLI writes beside its stream. It lasts for one step. */
  readonly side: string;

  constructor(path: string) {
    this.path = path;
    this.plan = join(path, "plan.json");
    this.journal = join(path, "journal.json");
    this.activity = join(path, "activity.jsonl");
    this.prompt = join(path, "prompt.md");
    this.promptSource = join(path, "prompt-source.md");
    this.data = join(path, "data.txt");
    this.issue = join(path, "issue.md");
    this.event = join(path, "event.json");
    this.payload = join(path, "payload");
    this.memory = join(path, "memory");
    this.answer = join(path, "answer.md");
    this.work = join(path, "work");
    this.before = join(path, "before.json");
    this.sessions = join(path, "sessions.tar");
    this.side = join(path, "side");
    this.transcripts = join(path, "transcripts");
    this.ignored = join(path, "ignored");
    this.home = join(path, "home");
  }

  step(name: string): StepFiles {
    const base = join(this.path, name);
    return {
      stdout: `${base}.stdout`,
      stderr: `${base}.stderr`,
      exit: `${base}.exit`,
      lifeline: `${base}.fifo`,
      prompt: `${base}.prompt.md`,
      sideLogs: join(this.side, "logs"),
    };
  }
}
