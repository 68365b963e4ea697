/** Saves the user's uncommitted work before an agent works in their own checkout. It writes only objects and one ref there. */

import { constants, cpSync, lstatSync, rmSync, type Stats } from "node:fs";
import { join, resolve } from "node:path";
import { foldersUpFrom } from "../../agents/settings.ts";
import { type GitInFolder, identityFlags, orElse } from "../../git/git.ts";
import { linesOf } from "../../git/repository.ts";
import { findExecutable, inheritedEnvironment } from "../../platform/executable.ts";
import { isAllowed, MIB, readJson, statOf, writeAtomically } from "../../platform/files.ts";
import { canonical, home } from "../../platform/paths.ts";
import { ifPossible, messageOf } from "../../text/errors.ts";
import { oneLine } from "../../text/plain.ts";
import type { RunContext } from "../context.ts";
import { RunEnded, type Verdict } from "../verdict.ts";
import { readable } from "./files.ts";
import { briefGit, endEarlierGit } from "./git.ts";

const PREFIX = "refs/harness/before/";
const MOST_REFS = 50;
const MOST_FILES = 5000;
const LARGEST_FILE = 5 * MIB;
const MOST_BYTES = 50 * MIB;
const LONGEST_LISTING = 4 * MIB;

/** Paths are in `latin1`, in which a name that is not UTF-8 survives. */
interface Saved {
  top: string;
  ref: string;
  files: { path: string; stamp: string; isSaved: boolean }[];
}

/** Says in the run's message where the work is if `work` has changed it, and otherwise drops the copy. */
export async function withUncommittedSaved(context: RunContext, work: () => Promise<Verdict>): Promise<Verdict> {
  const { harness, journal, folder } = context;
  const isAgent = harness.agent.kind !== "command" || harness.prompt !== null;
  const hasGit = (): boolean =>
    foldersUpFrom(canonical(harness.workdir)).some((each) => statOf(join(each, ".git"))) &&
    findExecutable("git", inheritedEnvironment(), "/") !== undefined;
  if (isAgent && !harness.runner && !journal.step("agent") && hasGit())
    await journal.once("before", () =>
      save(context).catch((error) => {
        if (error instanceof RunEnded) throw error;
        journal.notes.add(`the checkout's uncommitted work could not be saved first: ${messageOf(error)}`);
      }),
    );
  const saved = readJson<Saved>(folder.before);
  return work().finally(() => saved && reportOrDrop(context, saved));
}

const pathOf = (top: string, path: string): Buffer =>
  Buffer.concat([Buffer.from(`${top}/`), Buffer.from(path, "latin1")]);

const lookAt = (top: string, path: string): Stats | undefined => ifPossible(() => lstatSync(pathOf(top, path)));

const stampOf = (stats: Stats | undefined): string => (stats ? [stats.size, stats.mtimeMs, stats.mode].join() : "");

async function save(context: RunContext): Promise<void> {
  const { harness, folder, run } = context;
  await endEarlierGit(context);
  const base = briefGit(context);
  const top = await base(["rev-parse", "--show-toplevel"], { cwd: harness.workdir }).catch(orElse(""));
  if (!top) return;
  const git = base.in(top);
  // A repository of dot-files has all else in the home folder as untracked.
  const untracked = top === canonical(home()) ? "-uno" : "-uall";
  const status = ["status", "--porcelain", "-z", untracked, "--no-renames", "--ignore-submodules=all"];
  // A sandbox shows the repository's objects, so they must not get what it hides: the files around `workdir`, and secrets.
  const cwd = harness.sandbox ? harness.workdir : top;
  const secret = [context.settings.file, ...context.record.secretFiles()].map(canonical);
  const listing = await git(["--no-optional-locks", ...status, "."], {
    cwd,
    encoding: "latin1",
    maxLength: LONGEST_LISTING,
  });
  const dirty = [...listing.matchAll(/(..) ([^\0]+)\0/g)]
    .map(([, state, path = ""]) => ({ path, isUntracked: state === "??", stats: lookAt(top, path) }))
    .filter(({ path }) => !path.endsWith("/") && !secret.includes(join(top, readable(path))));
  if (dirty.length === 0) return;

  // Tracked files first, and then from the top down, so that a folder of packages cannot crowd out the user's own.
  const rank = ({ path, isUntracked }: (typeof dirty)[number]): number => (isUntracked ? path.split("/").length : 0);
  let [count, bytes] = [0, 0];
  const files = dirty
    .sort((a, b) => rank(a) - rank(b))
    .map(({ path, stats }) => {
      const size = stats?.size ?? 0;
      const fits = count < MOST_FILES && size <= LARGEST_FILE && bytes + size <= MOST_BYTES;
      // One file that git cannot read would fail the whole commit.
      const isSaved = fits && (!stats?.isFile() || isAllowed(pathOf(top, path), constants.R_OK));
      if (isSaved) [count, bytes] = [count + 1, bytes + size];
      return { path, stamp: stampOf(stats), isSaved };
    });
  const paths = files.flatMap(({ path, isSaved }) => (isSaved ? path : []));
  const commit = await commitLikeStash(
    git,
    top,
    `${folder.before}.index`,
    paths,
    `Before run ${run.id} of ${run.harness}`,
  );

  // Another store, or one that was deleted, may have had a run of this number.
  const listed = await git(["for-each-ref", "--sort=-v:refname", "--sort=-creatordate", "--format=%(refname)", PREFIX]);
  const refs = linesOf(listed);
  const ref = `${PREFIX}${run.id}${refs.includes(`${PREFIX}${run.id}`) ? `-${commit.slice(0, 8)}` : ""}`;
  const input = [`update ${ref} ${commit}\n`, ...refs.slice(MOST_REFS - 1).map((old) => `delete ${old}\n`)].join("");
  await git(["update-ref", "--stdin"], { input });
  writeAtomically(folder.before, JSON.stringify({ top, ref, files } satisfies Saved));
}

/** As `git stash` makes one: the files as they are, on HEAD and on a commit of what is staged. */
async function commitLikeStash(
  git: GitInFolder,
  top: string,
  index: string,
  paths: string[],
  title: string,
): Promise<string> {
  const [own, identity, head] = await Promise.all([
    git(["rev-parse", "--git-path", "index"]).then((path) => resolve(top, path)),
    identityFlags(git),
    git(["rev-parse", "--verify", "HEAD"]).then((id) => ["-p", id], orElse([])),
  ]);
  const inCopy: GitInFolder = (args, options) =>
    git(["-c", "core.splitIndex=false", ...args], { ...options, env: { GIT_INDEX_FILE: index } });
  const commit = async (parents: string[], message: string): Promise<string> =>
    git([...identity, "commit-tree", ...parents, await inCopy(["write-tree", "--missing-ok"])], { input: message });
  const dropCopy = (): void => {
    for (const path of [index, `${index}.lock`]) rmSync(path, { force: true });
  };
  try {
    dropCopy();
    // git goes by the time of an index to tell which of its entries it can trust.
    if (statOf(own)) cpSync(own, index, { preserveTimestamps: true, dereference: true });
    // An index with conflicts makes no tree.
    const staged = await commit(head, `${title}: staged`).then((id) => ["-p", id], orElse([]));
    const input = paths.map((path) => `${path}\0`).join("");
    await inCopy(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input, encoding: "latin1" });
    return await commit([...head, ...staged], title);
  } finally {
    dropCopy();
  }
}

async function reportOrDrop(context: RunContext, { top, ref, files }: Saved): Promise<void> {
  const changed = files.filter(({ path, stamp }) => stampOf(lookAt(top, path)) !== stamp);
  const tell = (isSaved: boolean, fate: string): boolean => {
    const [first, ...rest] = changed.filter((file) => file.isSaved === isSaved);
    const names = `${oneLine(readable(first?.path ?? ""))}${rest.length > 0 ? ` and ${rest.length} more` : ""}`;
    if (first) context.journal.notes.add(`uncommitted work in ${names} changed during the run, and ${fate}`);
    return first !== undefined;
  };
  const isNeeded = tell(true, `is saved as it was in ${ref}`);
  tell(false, "was not saved first");
  // A ref that cannot be deleted now goes when enough newer ones have come.
  if (!isNeeded) await briefGit(context)(["update-ref", "-d", ref], { cwd: top }).catch(() => {});
}
