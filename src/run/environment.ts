/** The variables that a harness's processes get, and the masking of what they print. */

import { readEnvFile } from "../config/env-file.ts";
import { declaredTokens } from "../config/forge.ts";
import type { Harness } from "../config/model.ts";
import { GIT_LOCATION_VARIABLES } from "../git/git.ts";
import { type Environment, inheritedEnvironment } from "../platform/executable.ts";
import { FileError, fingerprintOf } from "../platform/files.ts";
import { type Mask, maskOf } from "../platform/mask.ts";
import { sha256 } from "../platform/native.ts";
import { ifPossible, SetUpError, UserError } from "../text/errors.ts";
import type { Assignment } from "./assignment.ts";
import type { Journal } from "./journal.ts";
import type { Plan, PlannedHarness } from "./plan.ts";
import { loginFiles, loginTokens, maskableIn, secretsIn, type Variable } from "./secrets.ts";
import { inputVariablesOf } from "./values.ts";

/** A Harness that a run started inherits these variables. Its own runs must not take them for their input. */
const INPUT_VARIABLES = /^HARNESS_(PARAM_.*|RUN_SOURCE|EVENT_FILE|MEMORY_DIR|PROMPT_FILE)$/;

export const WITHHELD = "(withheld: the env that it would be masked against has changed; see `harness logs --raw`)";

export interface ChildEnvironment {
  variables: Environment;
  /** Those that `env` and `env_file` gave. */
  declared: Environment;
  /** Those that `outer_env_file` gave, which are not among `variables`. */
  outer: Environment;
  secrets: string[];
  /** What `mask` hides: the secrets, and the other values of `env` and `env_file`. */
  masked: string[];
  mask: Mask;
  /** The files in which its agents keep their logins. */
  logins: string[];
  missingFiles: string[];
}

/**
 * Inherited less `unset_env`, then each `env_file` as it is now, then `env`. Throws `UserError` for an unusable file.
 * A variable that holds one of the forges' `tokens` is not inherited.
 */
export function environmentOf(harness: Harness | PlannedHarness, tokens: string[] = []): ChildEnvironment {
  const withheld = [...harness.unsetEnv, ...("worktree" in harness && harness.worktree ? GIT_LOCATION_VARIABLES : [])];
  const missingFiles: string[] = [];
  const read = (key: string, paths: string[]): Variable[] =>
    paths.flatMap((path) => {
      try {
        const file = readEnvFile(path);
        if (!file) missingFiles.push(path);
        return Object.entries(file?.variables ?? {});
      } catch (error) {
        throw error instanceof FileError ? new SetUpError(`${key} ${error.message}`) : error;
      }
    });
  const fromFiles = read("env_file", harness.envFiles);
  const outer = read("outer_env_file", "outerEnvFiles" in harness ? harness.outerEnvFiles : []);
  const outerSecrets = secretsIn(outer, [], harness);
  // The shell may export the very token that is to be kept from the agent.
  const isOuter = (variable: Variable): boolean =>
    maskableIn([variable], harness).some((value) => outerSecrets.includes(value)) ||
    tokens.some((token) => variable[1].includes(token));
  const inherited = Object.entries(inheritedEnvironment()).filter(
    ([name, value]) => !withheld.includes(name) && !INPUT_VARIABLES.test(name) && !isOuter([name, value]),
  );
  const own = Object.entries(harness.env);
  const declared = Object.fromEntries([...fromFiles, ...own]);
  const variables = { ...Object.fromEntries(inherited), ...declared };
  const logins = "agent" in harness ? loginFiles(harness, variables) : [];
  const secrets = [
    ...secretsIn(fromFiles, [...inherited, ...own], harness),
    ...outerSecrets,
    ...tokens,
    ...loginTokens(logins),
  ];
  const masked = [...secrets, ...maskableIn([...fromFiles, ...outer, ...own], harness)];
  return {
    variables,
    declared,
    outer: Object.fromEntries(outer),
    secrets,
    masked,
    mask: maskOf(masked),
    logins,
    missingFiles,
  };
}

/** The environment of one run. Its env files are read once. */
export class RunEnvironment {
  readonly #assignment: Assignment;
  readonly #plan: Plan;
  readonly #journal: Journal;
  readonly #tokens: string[];
  #read: ChildEnvironment | undefined;
  #knowsSecrets = false;
  /** When each login file had last changed, as of the last look. */
  #loginStamps = "";

  constructor(assignment: Assignment, plan: Plan, journal: Journal) {
    this.#assignment = assignment;
    this.#plan = plan;
    this.#journal = journal;
    this.#tokens = declaredTokens(assignment.settings.forges);
  }

  /** Keeps a forge's token from the steps that have yet to start, and masks it. */
  withhold(token: string): void {
    if (this.#tokens.includes(token)) return;
    this.#tokens.push(token);
    this.#read = undefined;
  }

  /** A step's whole environment. Throws `UserError` for an unusable env file, or an `env` that the config has lost. */
  variables(cwd: string, isOuter = false): Environment {
    const own = this.ownVariables(cwd, isOuter);
    return { ...this.#environment().variables, ...own };
  }

  /** As `variables`, less those that are only inherited. */
  ownVariables(cwd: string, isOuter = false): Environment {
    const { run, env, paths } = this.#assignment;
    if (Object.keys(this.#plan.harness.env).some((name) => !Object.hasOwn(env, name)))
      throw new UserError("the config no longer has the env that this run began with");
    return {
      ...this.#environment().declared,
      ...(isOuter && this.#environment().outer),
      PWD: cwd,
      HARNESS_NAME: run.harness,
      HARNESS_RUN_ID: String(run.id),
      HARNESS_RUN_TRIGGER: run.trigger,
      ...inputVariablesOf({ ...this.#plan, folder: paths.runFolder(run.id) }),
    };
  }

  /** False for an adopted run whose processes were given a value that `env` and `env_file` no longer have. */
  get canMask(): boolean {
    // An unusable env_file matters here only to an adopted run: a new one fails on it before it has any output.
    ifPossible(() => this.#environment());
    return this.#knowsSecrets;
  }

  /** For what a process printed. */
  readonly mask = (text: string): string => (this.canMask ? this.#current().mask(text) : text.trim() && WITHHELD);

  /** For what is handed to an agent or to `on_success`. Throws as `variables` does. */
  maskSecrets(text: string): string {
    this.#environment();
    return maskOf(this.secrets())(text);
  }

  /** None while its env files cannot be read. */
  secrets(): string[] {
    if (!this.canMask && !this.#read) return [];
    return this.#current().secrets;
  }

  /** For Harness's own words, which may quote a value that `env` gave. What they quote of output is masked already. */
  maskMessage(message: string): string {
    return this.#read?.mask(message) ?? message;
  }

  /** With the tokens of any login that has been refreshed since the run began. */
  #current(): ChildEnvironment {
    const read = this.#environment();
    const stamps = fingerprintOf(read.logins);
    if (stamps === this.#loginStamps) return read;
    this.#loginStamps = stamps;
    const fresh = loginTokens(read.logins).filter((token) => !read.secrets.includes(token));
    if (fresh.length === 0) return read;
    const masked = [...read.masked, ...fresh];
    this.#read = { ...read, secrets: [...read.secrets, ...fresh], masked, mask: maskOf(masked) };
    return this.#read;
  }

  #environment(): ChildEnvironment {
    if (this.#read) return this.#read;
    const { run, env, emit } = this.#assignment;
    const { harness } = this.#plan;
    const earlier = new Set(this.#journal.secrets);
    this.#read = environmentOf({ ...harness, env }, this.#tokens);
    const digestsOf = (values: string[]): Set<string> =>
      new Set(values.map((value) => sha256(`${run.startedAt} ${value}`)));
    this.#knowsSecrets = earlier.isSubsetOf(digestsOf(this.#read.masked));
    // Only the declared values are noted, since whoever adopts the run will hardly have inherited the same.
    const declared = maskableIn([this.#read.declared, this.#read.outer].flatMap(Object.entries), harness);
    this.#journal.secrets.push(...digestsOf(declared).difference(earlier));
    for (const path of this.#read.missingFiles)
      emit({ type: "warning", harness: run.harness, message: `env_file does not exist: ${path}` });
    return this.#read;
  }
}
