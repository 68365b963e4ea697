/** The folder in which a guarded agent works when its harness has no `workdir`. */
import { readdirSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { copyFolder, listFolder } from "../platform/copy-folder.ts";
import { makePrivateFolder, statOf } from "../platform/files.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import type { RunContext } from "./context.ts";
import type { Verdict } from "./verdict.ts";

/** The folder's path is the same for each run of a task, since some CLIs resume a session only where it began. */
export async function inOwnFolder(context: RunContext, work: () => Promise<Verdict>): Promise<Verdict> {
  const { run, paths, folder, journal, continuation } = context;
  const path = paths.ownFolderOf(run.task);
  await journal.once("own-folder", async () => {
    const earlier = continuation && paths.runFolder(continuation.from).work;
    await removeFolder(path);
    makePrivateFolder(dirname(path));
    if (earlier && statOf(earlier)) await copyFolder(await listFolder(earlier, Infinity), path);
    else makePrivateFolder(path);
  });
  try {
    return await work();
  } finally {
    context.requireOwnership();
    if (statOf(path) && readdirSync(path).length > 0) renameSync(path, folder.work);
    else await removeFolder(path);
    if (statOf(folder.work)) journal.notes.add(`it has no workdir, and the files that it left are in ${folder.work}`);
  }
}
