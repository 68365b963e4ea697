/** Finds the files of git's config that hold a token. A step's git needs those files, so it gets them with each token replaced. */

import { isUtf8 } from "node:buffer";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { MIB, pathsIn, readRegularFile, statOf } from "../platform/files.ts";
import { UserError } from "../text/errors.ts";

const LARGEST_CONFIG = 16 * MIB;

/** A user with a password, or a token in the user's place. */
const IN_URL = /(?<=https?:\/\/)(?:[^\s/"@:]*:[^\s/"]*|[^\s/"@:]{20,})(?=@)/;
/** As in `http.extraHeader`, `github.token`, or the `password=` of a credential helper that is written inline. */
const IN_VALUE = /(?=[^\s"$\\])(?<=(?i:extraheader|token|password|smtppass|secret|apikey)[ \t]*=[ \t]*"?)[^\r\n";\\]+/;

/** Its one group is the token. */
export const GIT_TOKEN = `(${IN_URL.source}|${IN_VALUE.source})`;

/** Those of the repository, of its worktrees and of its submodules, whose folders are nested like their names. */
export function configsIn(gitFolder: string): string[] {
  const isRepository = statOf(join(gitFolder, "HEAD"))?.isFile();
  const inner = isRepository ? ["modules", "worktrees"].map((name) => join(gitFolder, name)) : pathsIn(gitFolder);
  return [
    ...(isRepository ? ["config", "config.worktree"].map((name) => join(gitFolder, name)) : []),
    ...inner.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory()).flatMap(configsIn),
  ];
}

/** Throws a `UserError` for a token that could not be replaced. */
export function holdsToken(config: string): boolean {
  if (!statOf(config)?.isFile()) return false;
  const bytes = readRegularFile(config, LARGEST_CONFIG);
  if (!new RegExp(GIT_TOKEN).test(bytes.toString())) return false;
  if (isUtf8(bytes)) return true;
  throw new UserError(
    `${config} holds a token, which can only be hidden in UTF-8. Save it so, or add it to sandbox.read`,
  );
}
