/** A confined agent sees no session but the one that it continues. What it writes is kept with its run, and copied out. */
import { copyFileSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { continuesSession } from "../agents/invocation.ts";
import { copySession, DATABASE } from "../agents/opencode/database.ts";
import type { OwnNeeds } from "../agents/own-needs.ts";
import { listFolder } from "../platform/copy-folder.ts";
import { MIB, makePrivateFolder, namesIn, statOf } from "../platform/files.ts";
import { canonical } from "../platform/paths.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import type { RunContext } from "../run/context.ts";
import type { Step } from "../run/journal.ts";
import { messageOf, UserError } from "../text/errors.ts";

/** Whatever else lies among transcripts, such as claude's memory, would be obeyed. */
const TRANSCRIPT = /(\.jsonl|\/workspace\.yaml)$/;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const SESSION_ID = /^[\w-]{1,80}$/;
const MOST_BYTES = 1024 * MIB;

export const lentSessionsOf = ({ folder }: RunContext): string => join(canonical(folder.transcripts), ".step");

/** Makes the folder for the sessions of the step that is to run `argv`, and returns it. */
export async function lendSessions(
  context: RunContext,
  { kind, agent, sessions }: OwnNeeds,
  argv: string[],
): Promise<string> {
  const { continuation, paths, journal } = context;
  const folder = lentSessionsOf(context);
  await removeFolder(folder);
  makePrivateFolder(folder);
  if (!sessions) return folder;
  const id = continuation?.sessionId ?? "";
  const resumes = continuation !== null && SESSION_ID.test(id) && argv.some((word) => word.split("=").includes(id));
  const kept = resumes ? [join(canonical(paths.runFolder(continuation.from).transcripts), id)] : [];

  if (kind === "opencode") {
    if (continuesSession(agent))
      throw new UserError("a confined opencode cannot continue a session through extra_args. Set sandbox = false");
    for (const from of kept) await copyOver(from, folder, (path) => path.startsWith(DATABASE));
    if (resumes && namesIn(folder).length === 0) copySession(id, sessions, folder);
    return folder;
  }
  await journal.once(`sessions-of-${journal.steps.length}`, () => sessions);
  // The earlier run may have been unconfined, or the user may have gone on by hand since.
  const ids = [resumes ? id : "", ...agent.extraArgs].join(" ").match(UUID) ?? [];
  const newest = continuesSession(agent) && ids.length === 0 ? await newestIn(canonical(sessions)) : undefined;
  // gemini's file has only the start of the id.
  const isWanted = (path: string): boolean =>
    path === newest || ids.some((each) => path.includes(each) || path.endsWith(`-${each.slice(0, 8)}.jsonl`));
  for (const from of kept) await copyOver(from, folder, isTranscript);
  if (newest || ids.length > 0)
    await copyOver(canonical(sessions), folder, (path) => isTranscript(path) && isWanted(path));
  return folder;
}

/** After a step. A session that cannot be kept only makes a reply start afresh. */
export async function takeBackSessions(context: RunContext, step: Step): Promise<void> {
  const folder = lentSessionsOf(context);
  const real = context.journal.recall<string>(`sessions-of-${context.journal.steps.indexOf(step)}`);
  const id = step.tally.sessionId;
  if (!statOf(folder)) return;
  try {
    if (real) await copyOver(folder, real, isTranscript, MOST_BYTES);
    const kept = join(dirname(folder), id && SESSION_ID.test(id) ? id : "unnamed");
    await removeFolder(kept);
    renameSync(folder, kept);
  } catch (error) {
    context.journal.notes.add(`the agent's session was not kept: ${messageOf(error)}`);
    await removeFolder(folder);
  }
}

const isTranscript = (path: string): boolean => TRANSCRIPT.test(path) && !/(^|\/)memory\//.test(path);

async function filesIn(folder: string, maxBytes = Infinity) {
  const listing = statOf(folder) && canonical(folder) === folder ? await listFolder(folder, maxBytes) : undefined;
  return [...(listing?.entries ?? [])].filter(([, stats]) => stats.isFile());
}

async function newestIn(folder: string): Promise<string | undefined> {
  const transcripts = (await filesIn(folder)).filter(([path]) => isTranscript(path));
  return transcripts.sort(([, a], [, b]) => b.mtimeMs - a.mtimeMs)[0]?.[0];
}

/** No symlink in `from` is followed. A file in `to` is replaced only by one that begins with it, so no history is rewritten. */
async function copyOver(from: string, to: string, takes: (path: string) => boolean, maxBytes?: number): Promise<void> {
  for (const [path] of (await filesIn(from, maxBytes)).filter(([each]) => takes(each))) {
    const [source, target] = [join(from, path), join(to, path)];
    const old = statOf(target) && readFileSync(target);
    if (old && !readFileSync(source).subarray(0, old.length).equals(old)) continue;
    makePrivateFolder(dirname(target));
    copyFileSync(source, target);
  }
}
