import type { Environment } from "../platform/executable.ts";
import { sha256 } from "../platform/native.ts";
import { UserError } from "../text/errors.ts";
import type { Assignment } from "./assignment.ts";
import { type ChildEnvironment, environmentOf } from "./environment.ts";
import type { Journal } from "./journal.ts";
import type { Plan } from "./plan.ts";
import { inputVariablesOf } from "./values.ts";

const WITHHELD = "(withheld: the env that it would be masked against has changed; see `harness logs --raw`)";

/** The variables that a run's processes get, and the masking of those that are secret. Env files are read once. */
export class RunEnvironment {
  readonly #assignment: Assignment;
  readonly #plan: Plan;
  readonly #journal: Journal;
  #read: ChildEnvironment | undefined;
  #knowsSecrets = false;

  constructor(assignment: Assignment, plan: Plan, journal: Journal) {
    this.#assignment = assignment;
    this.#plan = plan;
    this.#journal = journal;
  }

  /** Throws `UserError` when they cannot be put together. */
  variables(cwd: string): Environment {
    const own = this.ownVariables(cwd);
    return { ...this.#environment().variables, ...own };
  }

  /** As `variables`, less those that are only inherited. */
  ownVariables(cwd: string): Environment {
    const { run, env, paths } = this.#assignment;
    if (Object.keys(this.#plan.harness.env).some((name) => !Object.hasOwn(env, name)))
      throw new UserError("the config no longer has the env that this run began with");
    return {
      ...this.#environment().declared,
      PWD: cwd,
      HARNESS_NAME: run.harness,
      HARNESS_RUN_ID: String(run.id),
      HARNESS_RUN_TRIGGER: run.trigger,
      ...inputVariablesOf({ ...this.#plan, folder: paths.runFolder(run.id) }),
    };
  }

  /** For what a process printed. */
  readonly mask = (text: string): string => {
    try {
      const { mask } = this.#environment();
      if (this.#knowsSecrets) return mask(text);
    } catch {
      // Only an adopted run gets here: a new one fails on its env_file before it has any output.
    }
    return text.trim() && WITHHELD;
  };

  /** For what goes to an agent, where nothing may be withheld. Throws as `variables` does. */
  maskInput(text: string): string {
    return this.#environment().mask(text);
  }

  /** For Harness's own words, which may quote a value that `env` gave. What they quote of output is masked already. */
  maskMessage(message: string): string {
    return this.#read?.mask(message) ?? message;
  }

  #environment(): ChildEnvironment {
    if (this.#read) return this.#read;
    const { run, env, emit } = this.#assignment;
    const { secrets: earlier } = this.#journal;
    this.#read = environmentOf({ ...this.#plan.harness, env });
    const digestsOf = (values: string[]): Set<string> =>
      new Set(values.map((value) => sha256(`${run.startedAt} ${value}`)));
    this.#knowsSecrets = new Set(earlier).isSubsetOf(digestsOf(this.#read.values));
    for (const digest of digestsOf(this.#read.secrets).difference(new Set(earlier))) earlier.push(digest);
    for (const path of this.#read.missingFiles)
      emit({ type: "warning", harness: run.harness, message: `env_file does not exist: ${path}` });
    return this.#read;
  }
}
