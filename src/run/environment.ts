import { readEnvFile } from "../config/env-file.ts";
import type { Harness } from "../config/model.ts";
import { type Environment, inheritedEnvironment } from "../platform/executable.ts";
import { FileError } from "../platform/files.ts";
import { GIT_LOCATION_VARIABLES } from "../platform/git.ts";
import { CUT } from "../platform/line-reader.ts";
import { UserError } from "../text/errors.ts";
import { plain } from "../text/plain.ts";

/** Shorter values, such as `1` or `true`, are not secrets, and masking them would only mangle text. */
const SHORTEST_SECRET = 8;
const SHORTEST_FRAGMENT = 4;
const HIDDEN = "***";

export type Mask = (text: string) => string;

export interface ChildEnvironment {
  variables: Environment;
  /** Hides the values that `env` and `env_file` gave. */
  mask: Mask;
  /** Those of the values that are long enough to be hidden. */
  secrets: string[];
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
  const secrets = declared.map(([, value]) => value).filter((value) => value.length >= SHORTEST_SECRET);
  return {
    variables: Object.fromEntries([...inherited, ...declared]),
    mask: maskOf(secrets),
    secrets,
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
  if (secrets.length === 0) return (text) => text;

  const hide = (text: string): string => secrets.reduce((masked, secret) => masked.replaceAll(secret, HIDDEN), text);
  return (text) => {
    const masked = secrets.reduce(hideAtCuts, hide(text));
    // A value with colour codes inside, as grep prints a match, would come together again when they are stripped.
    const stripped = plain(masked);
    const remasked = stripped === masked ? masked : hide(stripped);
    return remasked === stripped ? masked : remasked;
  };
}

/** Hides what is left of a secret on either side of a place where text was dropped. */
function hideAtCuts(text: string, secret: string): string {
  return text
    .split(CUT)
    .map((whole, index, pieces) => {
      let piece = whole;
      for (let size = secret.length - 1; pieces.length > 1 && size >= SHORTEST_FRAGMENT; size--) {
        if (index > 0 && piece.startsWith(secret.slice(-size))) piece = HIDDEN + piece.slice(size);
        if (index < pieces.length - 1 && piece.endsWith(secret.slice(0, size))) piece = piece.slice(0, -size) + HIDDEN;
      }
      return piece;
    })
    .join(CUT);
}
