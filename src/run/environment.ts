import { readEnvFile } from "../config/env-file.ts";
import type { Harness } from "../config/model.ts";
import { type Environment, inheritedEnvironment } from "../platform/executable.ts";
import { FileError } from "../platform/files.ts";
import { GIT_LOCATION_VARIABLES } from "../platform/git.ts";
import { UserError } from "../text/errors.ts";

/** Shorter values, such as `1` or `true`, are not secrets, and masking them would only mangle text. */
const SHORTEST_SECRET = 8;

export type Mask = (text: string) => string;

export interface ChildEnvironment {
  variables: Environment;
  /** Hides the values that `env` and `env_file` gave. */
  mask: Mask;
  missingFiles: string[];
}

/** Inherited less `unset_env`, then each `env_file` as it is now, then `env`. Throws `UserError` for an unusable file. */
export function environmentOf(harness: Harness): ChildEnvironment {
  const withheld = [
    ...harness.unsetEnv,
    ...(harness.mode === "oneshot" && harness.worktree ? GIT_LOCATION_VARIABLES : []),
  ];
  const inherited = Object.entries(inheritedEnvironment()).filter(([name]) => !withheld.includes(name));
  const missingFiles: string[] = [];
  const declared = harness.envFiles.flatMap((path) => {
    try {
      const file = readEnvFile(path);
      if (!file) missingFiles.push(path);
      return Object.entries(file?.variables ?? {});
    } catch (error) {
      throw error instanceof FileError ? new UserError(`env_file ${error.message}`) : error;
    }
  });
  declared.push(...Object.entries(harness.env));
  return {
    variables: Object.fromEntries([...inherited, ...declared]),
    mask: maskOf(declared.map(([, value]) => value)),
    missingFiles,
  };
}

export function maskOf(values: string[]): Mask {
  // Output is read by the line, and may hold a value in JSON's escaping.
  const forms = values.flatMap((value) => [
    value,
    JSON.stringify(value).slice(1, -1),
    ...value.split("\n").map((line) => line.trim()),
  ]);
  const secrets = [...new Set(forms)]
    .filter((form) => form.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((masked, secret) => masked.replaceAll(secret, "***"), text);
}
