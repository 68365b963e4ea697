/** What a step must not see, beside Harness's own files. */

import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { git } from "../git/git.ts";
import { fieldsOf } from "../git/repository.ts";
import { linkAt, statOf } from "../platform/files.ts";
import { canonical, home } from "../platform/paths.ts";

/** Each takes a mount, and bubblewrap has a limit. */
const MOST_IGNORED = 500;

/** Where the user's keys are, and the temporary files and sockets of other programs and runs. */
export function privateFolders(opensSockets: boolean): string[] {
  const shared = opensSockets ? [`/run/user/${process.getuid?.()}`] : ["/run", "/var/run", "/var/tmp"];
  return [home(), "/tmp", tmpdir(), ...shared].filter((folder) => folder !== "/" && statOf(folder));
}

/** The sockets that are bound now. bubblewrap cannot tell a step's own from them, as Seatbelt does by their folder. */
export function boundSockets(): string[] {
  const table = statOf("/proc/net/unix") ? readFileSync("/proc/net/unix", "utf8") : "";
  const paths = new Set([...table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path = ""]) => path));
  return [...paths].filter((path) => statOf(path)?.isSocket()).map(canonical);
}

/** Those of the whole checkout around `workdir`, such as a `.env`. Undefined when there are too many to hide one by one. */
export async function ignoredInCheckout(workdir: string): Promise<string[] | undefined> {
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", ":/"];
  const listed = await git(args, { cwd: workdir }).catch(() => "");
  const paths = fieldsOf(listed).map((name) => resolve(workdir, name));
  // To hide a symlink would be to hide its target.
  return paths.length > MOST_IGNORED ? undefined : paths.filter((path) => !linkAt(path));
}
