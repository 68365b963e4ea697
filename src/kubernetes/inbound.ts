/** What comes home from a Pod after a step. The agent could have written all of it, so none of it is trusted. */

import { createReadStream, createWriteStream, existsSync, renameSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join, normalize } from "node:path";
import { pipeline } from "node:stream/promises";
import { unpackTar } from "modern-tar/fs";
import { MIB, makePrivateFolder, PRIVATE_FILE, readRegularFile } from "../platform/files.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import type { RunContext } from "../run/context.ts";
import { noteLeftOut } from "../run/memory.ts";
import { LARGEST_KEPT, USUALLY_IGNORED } from "../run/worktree/ignored.ts";
import { UserError } from "../text/errors.ts";
import type { Pod } from "./pod.ts";
import { receiveWorktree } from "./repository.ts";

const LARGEST_PARCEL = 2048 * MIB;
const OWN_FILES = ["before", "after", "bundle", "sessions.tar"];

export interface Collection {
  attempt: string;
  /** Whether what git now ignores is to stay ignored. */
  isSetUp: boolean;
  /** Whether the ignored files that it made are wanted. */
  isAgent: boolean;
  /** The folders in the Pod that hold the agents' sessions. */
  sessions: string[];
}

/** What the step did besides its work. */
export interface Aftermath {
  ranOutOfMemory: boolean;
  changedSubmodules: string[];
}

/** Brings the worktree, the memory and the sessions home. `scratch` is an empty folder. */
export async function bringHome(context: RunContext, pod: Pod, what: Collection, scratch: string): Promise<Aftermath> {
  const { harness, folder } = context;
  const [archive, parcel] = [join(scratch, "parcel.tar"), join(scratch, "parcel")];
  const ignored = [what.isAgent && harness.worktree ? USUALLY_IGNORED : "", String(LARGEST_KEPT)];
  await pod.call({
    args: () => [
      "collect",
      what.attempt,
      String(what.isSetUp),
      ...ignored,
      ...what.sessions.map((path) => path.slice(1)),
    ],
    read: (output) => pipeline(output, withinLimit, createWriteStream(archive, { mode: PRIVATE_FILE })),
  });
  const leftOut = await unpack(archive, parcel);

  context.requireOwnership();
  if (harness.worktree) await receiveWorktree(context, join(parcel, "bundle"), scratch);
  if (existsSync(join(parcel, "sessions.tar"))) renameSync(join(parcel, "sessions.tar"), folder.sessions);
  if (existsSync(join(parcel, "ignored"))) await cp(join(parcel, "ignored"), folder.ignored, { recursive: true });
  if (harness.memory) {
    noteLeftOut(context, leftOut);
    await removeFolder(folder.memory);
    if (existsSync(join(parcel, "memory"))) renameSync(join(parcel, "memory"), folder.memory);
  }

  const factsIn = (name: string): Set<string> =>
    new Set(readRegularFile(join(parcel, name), MIB).toString().split("\n"));
  const changes = [...factsIn("after").difference(factsIn("before"))];
  return {
    ranOutOfMemory: changes.some((line) => line.startsWith("oom_kill ")),
    changedSubmodules: changes.flatMap((line) => /^submodule \w+ (.*)/.exec(line)?.[1] ?? []),
  };
}

async function* withinLimit(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > LARGEST_PARCEL) throw new UserError(`it is over the limit of ${LARGEST_PARCEL / MIB} MiB`);
    yield chunk;
  }
}

/** Only files and folders are made, so nothing can lead out of `target`. Returns the rest of what the memory held. */
async function unpack(archive: string, target: string): Promise<string[]> {
  const leftOut: string[] = [];
  makePrivateFolder(target);
  const filter = ({ name, type }: { name: string; type?: string }): boolean => {
    const path = normalize(name);
    if (path.startsWith("ignored/")) return type === "file";
    if (!path.startsWith("memory/")) return type === "file" && OWN_FILES.includes(path);
    if (type === "file" || type === "directory") return true;
    leftOut.push(path.slice("memory/".length));
    return false;
  };
  await pipeline(createReadStream(archive), unpackTar(target, { filter, strict: true, dmode: 0o700 }));
  return leftOut;
}
