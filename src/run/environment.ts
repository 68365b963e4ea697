import { readEnvFile } from "../config/env-file.ts";
import type { Harness } from "../config/model.ts";
import { GIT_LOCATION_VARIABLES } from "../git/git.ts";
import { type Environment, inheritedEnvironment } from "../platform/executable.ts";
import { FileError } from "../platform/files.ts";
import { type Mask, maskOf, SHORTEST_SECRET } from "../platform/mask.ts";
import { SetUpError } from "../text/errors.ts";
import type { PlannedHarness } from "./plan.ts";

export { type Mask, maskOf };

/** Variables whose values are ordinary words and paths, which masking would take out of every answer. */
const NEVER_SECRET = new Set(
  `TZ LANG LANGUAGE TERM COLORTERM SHELL EDITOR VISUAL PAGER USER LOGNAME HOME TMPDIR
  PATH MANPATH LD_LIBRARY_PATH NODE_PATH PYTHONPATH GOPATH GOROOT JAVA_HOME CARGO_HOME VIRTUAL_ENV
  NODE_ENV APP_ENV RAILS_ENV RACK_ENV MIX_ENV FLASK_ENV LOG_LEVEL RUST_LOG AWS_REGION AWS_DEFAULT_REGION
  GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL`.split(/\s+/),
);
const NEVER_SECRET_FAMILIES = /^(LC|XDG)_/;

/** A Harness that was started by a run has that run's, which must not pass for the input of its own runs. */
const INPUT_VARIABLES = /^HARNESS_(PARAM_.*|RUN_SOURCE|EVENT_FILE|MEMORY_DIR|PROMPT_FILE)$/;

export interface ChildEnvironment {
  variables: Environment;
  /** Those that `env` and `env_file` gave. */
  declared: Environment;
  /** Every value that they gave. */
  values: string[];
  /** Those of them that `mask` hides. */
  secrets: string[];
  mask: Mask;
  missingFiles: string[];
}

/** Inherited less `unset_env`, then each `env_file` as it is now, then `env`. Throws `UserError` for an unusable file. */
export function environmentOf(harness: Harness | PlannedHarness): ChildEnvironment {
  const withheld = [...harness.unsetEnv, ...("worktree" in harness && harness.worktree ? GIT_LOCATION_VARIABLES : [])];
  const inherited = Object.entries(inheritedEnvironment()).filter(
    ([name]) => !withheld.includes(name) && !INPUT_VARIABLES.test(name),
  );
  const missingFiles: string[] = [];
  const declared = harness.envFiles.flatMap((path) => {
    try {
      const file = readEnvFile(path);
      if (!file) missingFiles.push(path);
      return Object.entries(file?.variables ?? {});
    } catch (error) {
      throw error instanceof FileError ? new SetUpError(`env_file ${error.message}`) : error;
    }
  });
  declared.push(...Object.entries(harness.env));
  const secrets = secretsAmong(declared, harness);
  return {
    variables: Object.fromEntries([...inherited, ...declared]),
    declared: Object.fromEntries(declared),
    values: declared.map(([, value]) => value),
    secrets,
    mask: maskOf(secrets),
    missingFiles,
  };
}

export function secretsAmong(
  variables: [name: string, value: string][],
  { plainEnv }: Pick<Harness, "plainEnv">,
): string[] {
  const isPlain = (name: string): boolean =>
    NEVER_SECRET.has(name) || NEVER_SECRET_FAMILIES.test(name) || plainEnv.includes(name);
  return variables.flatMap(([name, value]) => (value.length < SHORTEST_SECRET || isPlain(name) ? [] : value));
}
