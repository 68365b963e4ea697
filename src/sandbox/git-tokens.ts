/** Finds the files of git's config that hold a token. A step's git needs those files, so it gets them with each token replaced. */

import { isUtf8 } from "node:buffer";
import { constants, lstatSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isAllowed, MIB, pathsIn, readRegularFile, statOf } from "../platform/files.ts";
import { canonical, expandHome } from "../platform/paths.ts";
import { UserError } from "../text/errors.ts";

const LARGEST_CONFIG = 16 * MIB;

/** A user with a password, or a token in the user's place. A proxy's address needs no scheme. */
const IN_URL = /(?<=:\/\/|proxy ?= ?"?)(?:[^\s/"@:]*:[^\s/"]*|(?=[^\s/@]*[\d_])[^\s/"@:]{20,})(?=@)/;
/** As in `http.extraHeader`, `github.token`, or the `password=` of a credential helper that is written inline. */
const SECRET_NAME = /(?i:extraheader|token|password|(?:smtp|\b)pass|secret|apikey)[ \t]*=[ \t]*/.source;
const QUOTED = String.raw`(?<=${SECRET_NAME}")(?:[^\r\n"\\]|\\.)+`;
const UNQUOTED = String.raw`(?=[^\s"$\\])(?<=${SECRET_NAME})[^\r\n";\\]+`;

/** Its one group is the token. */
export const GIT_TOKEN = `(${IN_URL.source}|${QUOTED}|${UNQUOTED})`;

/** Empty for a file that a step could not read either. */
function bytesOf(config: string): Buffer {
  const isReadable = statOf(config)?.isFile() && isAllowed(config, constants.R_OK);
  return isReadable ? readRegularFile(config, LARGEST_CONFIG) : Buffer.alloc(0);
}

/** Whatever the condition of an `includeIf`. */
function includedBy(config: string): string[] {
  const sections = bytesOf(config)
    .toString()
    .split(/^[ \t]*\[/m);
  return sections
    .filter((section) => /^include(if\b|\])/i.test(section))
    .flatMap((section) => [...section.matchAll(/^[ \t]*path[ \t]*=[ \t]*"?([^"#;\r\n]+)/gim)])
    .map(([, path = ""]) => resolve(dirname(config), expandHome(path.trim())));
}

/** These files and all that they may include, each by its real path. */
export function withIncluded(configs: string[]): string[] {
  const all = new Set(configs.map(canonical));
  for (const config of all) for (const path of includedBy(config)) all.add(canonical(path));
  return [...all];
}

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
  const bytes = bytesOf(config);
  if (!new RegExp(GIT_TOKEN).test(bytes.toString())) return false;
  if (isUtf8(bytes)) return true;
  throw new UserError(
    `${config} holds a token, which can only be hidden in UTF-8. Save it so, or add it to sandbox.read`,
  );
}
