/** The files that an agent makes and git ignores. No commit holds them, so they are kept in the run's folder. */
import { constants, lstatSync, statSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { lastChange, MIB, plainFilesIn } from "../../platform/files.ts";
import { namePaths } from "../../text/words.ts";
import type { RunContext } from "../context.ts";
import { type Files, readable } from "./files.ts";
import type { Worktree } from "./worktree.ts";

const USUAL_FOLDERS =
  `node_modules bower_components vendor deps \\.?venv \\.[nt]ox \\.yarn \\.pnpm-store \\.terraform \\.bundle
  target dist _?build \\.build obj \\.gradle \\.next \\.nuxt \\.svelte-kit \\.turbo \\.dart_tool [^/]*\\.egg-info
  __pycache__ \\.[^/]*cache cache \\.hypothesis coverage htmlcov \\.nyc_output
  \\.(claude|codex|gemini|qwen|opencode|crush|pi)`.split(/\s+/);

/** The paths of dependencies, builds, caches and the agents' own state. A Pod reads it too, with `grep -E`. */
export const USUALLY_IGNORED = `(^|/)(${USUAL_FOLDERS.join("|")})(/|$)|\\.(pyc|o|tsbuildinfo|coverage|DS_Store)$`;

export const LARGEST_KEPT = 256 * MIB;

/** Does an agent's part, commit included, and then keeps what it made, before a check can add files or remove them. */
export async function keepingIgnored<T>(context: RunContext, tree: Worktree, name: string, part: () => Promise<T>) {
  const { journal, folder } = context;
  // By the clock that dates files, which lags the system's. The journal was last saved after the step before.
  const since = await journal.once(`${name}-since`, () => statSync(folder.journal).mtimeMs);
  const result = await part();
  await journal.once(`${name}-ignored`, async () => {
    const { leftOut } = await copyIgnored(tree.files, tree.site.path, folder.ignored, since);
    if (leftOut.length > 0)
      journal.notes.add(`these ignored files were too large to keep, or unreadable: ${namePaths(leftOut)}`);
  });
  return result;
}

/** Copies the ignored files of the worktree at `from` that are newer than `since`, apart from the usual ones. */
export async function copyIgnored(files: Files, from: string, to: string, since: number) {
  const usual = new RegExp(USUALLY_IGNORED);
  const copied: string[] = [];
  const leftOut: string[] = [];
  let room = LARGEST_KEPT;
  for (const entry of (await files.ignored()).map(readable).filter((each) => !usual.test(each))) {
    const below = entry.endsWith("/") ? await plainFilesIn(join(from, entry), (each) => usual.test(each)) : [""];
    for (const path of below.map((each) => entry + each)) {
      const [source, copy] = [join(from, path), join(to, path)];
      const stats = lstatSync(source, { throwIfNoEntry: false });
      if (!stats?.isFile() || Math.max(stats.mtimeMs, lastChange(stats).to) <= since) continue;
      const isKept =
        stats.size <= room &&
        (await mkdir(dirname(copy), { recursive: true })
          .then(() => copyFile(source, copy, constants.COPYFILE_FICLONE))
          .then(
            () => true,
            () => false,
          ));
      if (isKept) room -= stats.size;
      (isKept ? copied : leftOut).push(path);
    }
  }
  return { copied, leftOut };
}
