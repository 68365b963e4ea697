/**
 * A sandboxed step can write nothing of the user's repository. Its git works in a private one, which borrows the
 * user's objects and starts with a copy of the refs. Afterwards its commits are fetched from there, as from a stranger.
 */

import {
  chmodSync,
  cpSync,
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { cp } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { GitError } from "../../git/git.ts";
import { linesOf } from "../../git/repository.ts";
import { fingerprintOf, makePrivateFolder, plainFilesIn, readJson } from "../../platform/files.ts";
import { canonical, expandHome } from "../../platform/paths.ts";
import { removeFolder } from "../../platform/remove-folder.ts";
import type { RunContext } from "../context.ts";
import {
  commonFolderOf,
  configValue,
  fetchChecked,
  headFileOf,
  identityConfig,
  objectFormatOf,
  recallWorktree,
  stagedIn,
  takeOverHead,
} from "./exchange.ts";
import { Files } from "./files.ts";
import { listCommits, switchesOfHead } from "./history.ts";
import type { Site } from "./site.ts";

/** The repositories of submodules. Nothing outside the sandbox looks into them. */
const MODULES = "modules";
/** These last from one step to the next. */
const LASTING = [MODULES, "lfs"];
/** What says where git's objects come from. */
const TRUSTED = ["commondir", "objects/info/"];
const MOST_TIPS = 50;

/** Makes the private repository anew, and points the worktree at it. Returns what the step may write of the two. */
export async function lendRepository(
  context: RunContext,
): Promise<{ write: string[]; frozen: string[]; hooks?: string }> {
  const { site, real, gitFolder } = recallWorktree(context);
  const folder = privateRepositoryOf(context);
  const { common, config, hooks } = await trustedSetUp(context);
  const [refs, head] = await Promise.all([
    real.git(["for-each-ref", "--format=%(objectname) %(refname)"], { encoding: "latin1" }),
    headFileOf(real),
  ]);
  // The target branch gets a ref file of its own, which can be frozen, so that an agent that moves it sees git fail.
  const target = site.target && refs.split("\n").find((line) => line.endsWith(` refs/heads/${site.target}`));
  const targetFile = target ? { [`refs/heads/${site.target}`]: target.split(" ")[0] as string } : {};

  makePrivateFolder(folder);
  chmodSync(folder, 0o700);
  for (const name of readdirSync(folder)) if (!LASTING.includes(name)) await removeFolder(join(folder, name));
  // The index, and the links to the keys of filters.
  for (const name of readdirSync(gitFolder).filter(
    (each) => !/^(harness-index|logs|gitdir|reftable|refs|lfs$)/.test(each),
  ))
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
    config,
    "objects/info/alternates": join(common, "objects"),
    ...targetFile,
  };
  for (const [name, text] of Object.entries(texts)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), `${text}\n`);
  }
  if (existsSync(stepsConfigOf(folder))) renameSync(stepsConfigOf(folder), join(folder, "config"));
  writeFileSync(stampFileOf(folder), JSON.stringify(await stampOf(folder)));
  await pointAt(site, folder);
  const frozen = [...TRUSTED, ...Object.keys(targetFile)].map((name) => join(folder, name));
  return { write: [site.path, folder], frozen: [...frozen, join(site.path, ".git")], hooks };
}

/** Brings the step's commits, HEAD and index into the real worktree. It can be done again after a crash. */
export async function takeBackCommits(context: RunContext): Promise<void> {
  const worktree = recallWorktree(context);
  const { site, real, git, gitFolder } = worktree;
  const folder = privateRepositoryOf(context);
  const lent = new Files(git, site, folder);
  await pointAt(site, gitFolder);
  keepOnlyPlainFiles(folder, [MODULES]);
  const [config, aside] = [join(folder, "config"), stepsConfigOf(folder)];
  if (existsSync(config) && !existsSync(aside)) renameSync(config, aside);
  if (readJson(stampFileOf(folder)) === (await stampOf(folder))) return;
  const trusted = await trustedSetUp(context);
  await removeFolder(config);
  writeFileSync(config, `${trusted.config}\n`);
  await takeLfsObjects(join(folder, "lfs/objects"), join(trusted.common, "lfs/objects"));
  try {
    const head = await lent
      .git(["rev-parse", "--verify", "HEAD^{commit}"])
      .catch(() => real.git(["rev-parse", "HEAD"]));
    const left = await leftBehind(real, lent, head);
    const staged = await stagedIn(lent, head);
    await fetchChecked(real, folder, [staged, ...left]);
    await takeOverHead(worktree, { head, staged, left });
    if (existsSync(join(folder, "logs/refs/stash"))) await keepStashes(context, lent);
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    context.journal.notes.add(`the commits made in the sandbox were not taken, only the files: ${error.message}`);
  }
}

export const privateRepositoryOf = ({ folder }: RunContext): string => join(canonical(folder.path), "git");

/** Where the step's git config is kept between steps, since Harness's own git must not obey it. No step can write here. */
const stepsConfigOf = (folder: string): string => `${folder}.config`;
const stampFileOf = (folder: string): string => `${folder}.stamp`;

/** A fingerprint of the private repository. If a step has left it unchanged, nothing need be fetched. */
async function stampOf(folder: string): Promise<string> {
  const names = await plainFilesIn(folder, (path) => path === MODULES || path === "config");
  return `${names} ${fingerprintOf(names.map((name) => join(folder, name)))}`;
}

/** An object is named by its digest, so one that matches can be nothing else. */
async function takeLfsObjects(from: string, to: string): Promise<void> {
  for (const name of await plainFilesIn(from)) {
    const id = basename(name);
    const path = join(to, id.slice(0, 2), id.slice(2, 4), id);
    if (existsSync(path)) continue;
    const digest = process.getBuiltinModule("node:crypto").createHash("sha256");
    for await (const chunk of createReadStream(join(from, name))) digest.update(chunk);
    if (digest.digest("hex") !== id) continue;
    await cp(join(from, name), `${path}.part`);
    renameSync(`${path}.part`, path);
  }
}

/** As patches: in the user's own stash, a `git stash pop` would take the agent's work for theirs. */
async function keepStashes({ folder, journal }: RunContext, lent: Files): Promise<void> {
  const stashes = await lent.git(["log", "--walk-reflogs", `-${MOST_TIPS}`, "--format=%H", "refs/stash", "--"]);
  for (const id of linesOf(stashes)) {
    const show = ["stash", "show", "--include-untracked", "--binary", "--no-ext-diff", "--no-textconv", "--no-color"];
    const patch = await lent.git([...show, "--src-prefix=a/", "--dst-prefix=b/", id], { encoding: "latin1" });
    const path = join(folder.path, `stash-${id.slice(0, 7)}.patch`);
    writeFileSync(path, `${patch}\n`, "latin1");
    journal.notes.add(`work that it left in a stash is kept at ${path}, for \`git apply\``);
  }
}

/** Only once the worktree is gone: a worktree that is left may need the repositories of its submodules. */
export async function removePrivateRepository(context: RunContext): Promise<void> {
  const folder = privateRepositoryOf(context);
  for (const path of [folder, stepsConfigOf(folder), stampFileOf(folder)]) await removeFolder(path).catch(() => {});
}

async function pointAt({ path }: Site, gitFolder: string): Promise<void> {
  chmodSync(path, 0o755);
  await removeFolder(join(path, ".git"));
  writeFileSync(join(path, ".git"), `gitdir: ${gitFolder}\n`);
}

/** The user's git folder, the config that the private repository starts with, and the folder of the hooks. */
function trustedSetUp(context: RunContext): Promise<{ common: string; config: string; hooks?: string }> {
  const worktree = recallWorktree(context);
  return context.journal.once("private-repository", async () => {
    const { site, real } = worktree;
    const [common, identity, listed] = await Promise.all([
      commonFolderOf(worktree),
      identityConfig(real),
      real.git(["config", "-z", "--get-regexp", "^(core\\.hookspath|submodule\\..*\\.url)$"]),
    ]);
    // The last `core.hooksPath` is Harness's own, which turns hooks off. The user's is the one before.
    const hooks = expandHome([...listed.matchAll(/core\.hookspath\n([^\0]*)/g)].at(-2)?.[1] ?? join(common, "hooks"));
    // A submodule that the checkout has is cloned from there, which takes no network and no login.
    const modules = [...listed.matchAll(/submodule\.([^\n]*)\.url\n/g)]
      .filter(([, name = ""]) => existsSync(join(common, MODULES, name)))
      .map(([, name = ""]) => `[submodule ${configValue(name)}]\nurl = ${configValue(join(common, MODULES, name))}`);
    const config = [
      `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${objectFormatOf(site)}`,
      `[include]\npath = ${configValue(join(common, "config"))}`,
      `[core]\nhooksPath = ${configValue(hooks)}`,
      "bare = false\nlogAllRefUpdates = true\nfsmonitor = false\nsparseCheckout = false",
      "[commit]\ngpgSign = false\n[gc]\nauto = 0\n[maintenance]\nauto = false",
      ...modules,
      identity,
    ].join("\n");
    return { common, config, hooks: isAbsolute(hooks) ? hooks : undefined };
  });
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
    linesOf(await files.git(["for-each-ref", "--format=%(objectname)", "refs/heads"]));
  const known = new Set([head, ...(await tipsOf(real))]);
  const detached = (await switchesOfHead(lent)).map(({ from }) => from).filter((from) => /^[0-9a-f]{40,}$/.test(from));
  const tips = [...new Set([...(await tipsOf(lent)), ...detached])]
    .filter((tip) => !known.has(tip))
    .slice(0, MOST_TIPS);
  const unreached = tips.length > 0 ? await listCommits(lent, tips, [head]) : [];
  return tips.filter((tip) => unreached.includes(tip));
}
