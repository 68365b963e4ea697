import { join } from "node:path";

/** The files of one process of a run. */
export interface StepFiles {
  stdout: string;
  stderr: string;
  exit: string;
  prompt: string;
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
  /** The prompt as it was when the run began. */
  readonly prompt: string;
  /** The agent's whole answer, masked, for `check` and `on_success`. */
  readonly answer: string;

  constructor(path: string) {
    this.path = path;
    this.plan = join(path, "plan.json");
    this.journal = join(path, "journal.json");
    this.activity = join(path, "activity.jsonl");
    this.prompt = join(path, "prompt.md");
    this.answer = join(path, "answer.md");
  }

  step(name: string): StepFiles {
    const base = join(this.path, name);
    return {
      stdout: `${base}.stdout`,
      stderr: `${base}.stderr`,
      exit: `${base}.exit`,
      prompt: `${base}.prompt.md`,
    };
  }
}
