/** `memory = true`: a run works on a copy of its harness's memory, and only a success makes that copy the memory. */

import { existsSync, renameSync } from "node:fs";
import { unlink } from "node:fs/promises";
import { join } from "node:path";
import { copyFolder, type Listing, listFolder } from "../platform/copy-folder.ts";
import { MIB, makePrivateFolder } from "../platform/files.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { MemoryFolder } from "../store/memory-folder.ts";
import { messageOf } from "../text/errors.ts";
import { abridge, oneLine } from "../text/plain.ts";
import type { RunContext } from "./context.ts";
import { failure, outsideFault, RunEnded } from "./verdict.ts";

const LARGEST_MEMORY = 64 * MIB;

const memoryOf = ({ paths, harness }: RunContext): MemoryFolder => new MemoryFolder(paths.folder, harness.name);

/** The run's copy is made and removed under this name, so that `folder.memory` is always whole or absent. */
const partialCopy = ({ folder }: RunContext): string => `${folder.memory}.partial`;

/** Gives the run its copy, unless it has one. */
export async function copyMemory(context: RunContext): Promise<void> {
  const { harness, folder, journal } = context;
  // A step that still runs must be watched, whatever it has done to the folder.
  if (!harness.memory || existsSync(folder.memory) || journal.steps.at(-1)?.exit === null) return;
  const latest = memoryOf(context).latest();
  try {
    await removeFolder(partialCopy(context));
    if (latest) await copyFolder(await list(context, latest), partialCopy(context));
    else makePrivateFolder(partialCopy(context));
    renameSync(partialCopy(context), folder.memory);
  } catch (error) {
    throw new RunEnded(
      outsideFault("memory", `cannot copy the memory${latest ? ` in ${latest}` : ""}: ${messageOf(error)}`),
    );
  }
}

/** Ends the run if its copy could not be kept. It removes any symlink, which could lead the next step out of the folder. */
export async function checkMemory(context: RunContext): Promise<void> {
  if (!context.harness.memory) return;
  await onceOrEnd(context, "memory-checked", async () => {
    const { root, leftOut } = await list(context, context.folder.memory);
    for (const path of leftOut) await unlink(join(root, path));
  });
}

/** The last thing that a successful run does. */
export async function keepMemory(context: RunContext): Promise<void> {
  const { harness, folder, run } = context;
  if (!harness.memory) return;
  const memory = memoryOf(context);
  // The journal is written before the memory changes, so that a full disk cannot fail a run that has changed it.
  await onceOrEnd(context, "memory-drafted", async () => {
    const listing = await list(context, folder.memory);
    context.requireOwnership();
    await memory.tidy();
    await copyFolder(listing, memory.draftOf(run.id), { durable: true });
  });
  await memory.commit(run.id);
}

/** Removes the run's copy after any verdict. A copy that cannot be removed goes with the run's folder. */
export async function discardMemoryCopy(context: RunContext): Promise<void> {
  if (!context.harness.memory || !context.record.isOwned()) return;
  try {
    renameSync(context.folder.memory, partialCopy(context));
    await removeFolder(partialCopy(context));
  } catch {
    // The run ended before it had a copy, or a step has removed the copy.
  }
}

async function list(context: RunContext, path: string): Promise<Listing> {
  const listing = await listFolder(path, LARGEST_MEMORY);
  noteLeftOut(context, listing.leftOut);
  return listing;
}

export function noteLeftOut({ journal, environment }: RunContext, paths: string[]): void {
  if (paths.length === 0) return;
  const names = abridge(oneLine(environment.maskMessage(paths.toSorted().join(", "))), 200);
  journal.notes.add(`memory keeps only files and folders, so these were left out: ${names}`);
}

/** A fault is noted too, since the copy that showed it may be gone when another process replays the run. */
async function onceOrEnd(context: RunContext, name: string, work: () => Promise<unknown>): Promise<void> {
  const fault = await context.journal.once(name, () => work().then(() => null, messageOf));
  if (fault !== null) throw new RunEnded(failure("memory", `the memory folder cannot be kept: ${fault}`));
}
