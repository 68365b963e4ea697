/**
 * A sandboxed step can write nothing of the user's repository. Its git works in a private one, which borrows the
 * user's objects and starts with a copy of the refs. Afterwards its commits are fetched from there, as from a stranger.
 */
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { GitError } from "../../git/git.ts";
import { makePrivateFolder } from "../../platform/files.ts";
import { canonical } from "../../platform/paths.ts";
import { removeFolder } from "../../platform/remove-folder.ts";
import type { RunContext } from "../context.ts";
import {
  commonFolderOf,
  configValue,
  fetchChecked,
  headFileOf,
  identityConfig,
  objectFormatOf,
  stagedIn,
  takeOverHead,
  worktreeOf,
} from "./exchange.ts";
import { Files } from "./files.ts";
import { commitsOf, switchesOfHead } from "./history.ts";
import type { Site } from "./site.ts";

/** The repositories of submodules, which last from one step to the next. Nothing outside the sandbox looks into them. */
const MODULES = "modules";
/** What says where git's commands, objects and programs come from. */
const TRUSTED = ["config", "commondir", "objects/info/"];
const MOST_TIPS = 50;

/** Makes the private repository anew, and points the worktree at it. Returns what the step may write of the two. */
export async function lendRepository(context: RunContext): Promise<{ write: string[]; frozen: string[] }> {
  const worktree = worktreeOf(context);
  const { site, real, gitFolder } = worktree;
  const folder = privateRepositoryOf(context);
  const common = await commonFolderOf(worktree);
  const refs = await real.git(["for-each-ref", "--format=%(objectname) %(refname)"], { encoding: "latin1" });
  const head = await headFileOf(real);
  // As a file of its own it can be frozen, so that an attempt to move it fails where the agent sees that.
  const target = site.target && refs.split("\n").find((line) => line.endsWith(` refs/heads/${site.target}`));
  const targetFile = target ? { [`refs/heads/${site.target}`]: target.split(" ")[0] as string } : {};

  makePrivateFolder(folder);
  chmodSync(folder, 0o700);
  for (const name of readdirSync(folder)) if (name !== MODULES) await removeFolder(join(folder, name));
  // The index, and the links to the keys of filters.
  for (const name of readdirSync(gitFolder).filter((each) => !/^(harness-index|logs|gitdir|reftable|refs)/.test(each)))
    cpSync(join(gitFolder, name), join(folder, name), {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
    });
  for (const name of ["shallow", "info/exclude", "info/attributes"])
    if (existsSync(join(common, name))) cpSync(join(common, name), join(folder, name), { dereference: true });
  mkdirSync(join(folder, "refs/heads"), { recursive: true });
  writeFileSync(join(folder, "packed-refs"), `${refs}\n`, "latin1");
  const texts = {
    HEAD: head,
    commondir: ".",
    config: await configFor(real, common, site),
    "objects/info/alternates": join(common, "objects"),
    ...targetFile,
  };
  for (const [name, text] of Object.entries(texts)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), `${text}\n`);
  }
  await pointAt(site, folder);
  const frozen = [...TRUSTED, ...Object.keys(targetFile)].map((name) => join(folder, name));
  return { write: [site.path, folder], frozen: [...frozen, join(site.path, ".git")] };
}

/** Brings the step's commits, HEAD and index into the real worktree. It can be done again after a crash. */
export async function takeBackCommits(context: RunContext): Promise<void> {
  const worktree = worktreeOf(context);
  const { site, real, git, gitFolder } = worktree;
  const folder = privateRepositoryOf(context);
  const lent = new Files(git, site, folder);
  await pointAt(site, gitFolder);
  keepOnlyPlainFiles(folder, [MODULES]);
  try {
    const head = await lent
      .git(["rev-parse", "--verify", "HEAD^{commit}"])
      .catch(() => real.git(["rev-parse", "HEAD"]));
    const left = await leftBehind(real, lent, head);
    const staged = await stagedIn(lent, head);
    await fetchChecked(real, folder, [staged, ...left]);
    await takeOverHead(worktree, { head, staged, left });
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    context.journal.notes.add(`the commits made in the sandbox were not taken, only the files: ${error.message}`);
  }
}

const privateRepositoryOf = ({ folder }: RunContext): string => join(canonical(folder.path), "git");

/** Once the worktree is gone. One that is left may need the repositories of its submodules. */
export const removePrivateRepository = (context: RunContext): Promise<void> =>
  removeFolder(privateRepositoryOf(context)).catch(() => {});

async function pointAt({ path }: Site, gitFolder: string): Promise<void> {
  chmodSync(path, 0o755);
  await removeFolder(join(path, ".git"));
  writeFileSync(join(path, ".git"), `gitdir: ${gitFolder}\n`);
}

async function configFor(real: Files, common: string, site: Site): Promise<string> {
  return [
    "[core]\nrepositoryformatversion = 1",
    `hooksPath = ${configValue(join(common, "hooks"))}`,
    `[extensions]\nobjectformat = ${objectFormatOf(site)}`,
    `[include]\npath = ${configValue(join(common, "config"))}`,
    "[core]\nbare = false\nlogAllRefUpdates = true\nfsmonitor = false\nsparseCheckout = false",
    "[commit]\ngpgSign = false\n[gc]\nauto = 0\n[maintenance]\nauto = false",
    await identityConfig(real),
  ].join("\n");
}

/** A symlink could have git read, or write, a file outside. A named pipe would block it. */
function keepOnlyPlainFiles(folder: string, spared: string[] = []): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (spared.includes(entry.name) || entry.isFile()) continue;
    if (entry.isDirectory()) keepOnlyPlainFiles(join(folder, entry.name));
    else rmSync(join(folder, entry.name));
  }
}

/** The step's commits that HEAD does not lead to: the tips of its other branches, and what it switched away from. */
async function leftBehind(real: Files, lent: Files, head: string): Promise<string[]> {
  const tipsOf = async (files: Files): Promise<string[]> =>
    (await files.git(["for-each-ref", "--format=%(objectname)", "refs/heads"])).split("\n").filter(Boolean);
  const known = new Set([head, ...(await tipsOf(real))]);
  const detached = (await switchesOfHead(lent)).map(({ from }) => from).filter((from) => /^[0-9a-f]{40,}$/.test(from));
  const tips = [...new Set([...(await tipsOf(lent)), ...detached])]
    .filter((tip) => !known.has(tip))
    .slice(0, MOST_TIPS);
  const unreached = tips.length > 0 ? await commitsOf(lent, tips, [head]) : [];
  return tips.filter((tip) => unreached.includes(tip));
}
