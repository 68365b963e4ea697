/**
 * A run in a Pod has a worktree on this machine too, which is where its work is judged and committed. Before a step
 * the local worktree is copied to the Pod, and after the step the Pod's is copied back.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { TarSource } from "modern-tar/fs";
import { orElse } from "../git/git.ts";
import { statOf } from "../platform/files.ts";
import { home } from "../platform/paths.ts";
import type { RunContext } from "../run/context.ts";
import {
  commitCarrier,
  commonFolderOf,
  fetchChecked,
  headFileOf,
  identityConfig,
  objectFormatOf,
  type RunWorktree,
  recallWorktree,
  stagedIn,
  takeOverHead,
} from "../run/worktree/exchange.ts";
import { listCommits, startOfSnapshot } from "../run/worktree/history.ts";

/** The last state that went to the Pod, and the last that came back. See scripts/parcels.sh for what a state is. */
const SENT = "refs/worktree/sent";
const RECEIVED = "refs/worktree/received";

/** What the Pod needs in order to have the worktree as it is now. The bundle is written into `scratch`. */
export async function sendWorktree(context: RunContext, scratch: string): Promise<TarSource[]> {
  const worktree = recallWorktree(context);
  const { site, real } = worktree;
  const head = await real.git(["rev-parse", "HEAD"]);
  const snapshot = await real.snapshot(await startOfSnapshot(real, site, head), []);
  const state = await commitCarrier(real, snapshot, [head, await stagedIn(real, head, snapshot)]);
  await real.git(["update-ref", SENT, state]);
  const hasEarlier = await real.git(["rev-parse", "--verify", RECEIVED]).then(() => true, orElse(false));
  const bundle = join(scratch, "bundle");
  await real.git(["bundle", "create", "--quiet", bundle, SENT, ...(hasEarlier ? [`^${RECEIVED}`] : [])]);

  const headFile = await headFileOf(real);
  const branches = {
    ...(site.target && { [`refs/heads/${site.target}`]: site.earlierBase ?? site.start }),
    ...(headFile.startsWith("ref: ") && { [headFile.slice(5)]: head }),
  };
  const texts = {
    HEAD: `${headFile}\n`,
    branches: Object.entries(branches)
      .map(([ref, commit]) => `update ${ref} ${commit}\n`)
      .join(""),
    ...(!hasEarlier && (await emptyRepository(worktree))),
  };
  return [
    ...Object.entries(texts).map(([target, content]): TarSource => ({ type: "content", target, content })),
    { type: "file", source: bundle, target: "bundle" },
  ];
}

/** Of the user's config the Pod gets the identity and what is ignored: no remote, and no credentials. */
async function emptyRepository(worktree: RunWorktree): Promise<Record<string, string>> {
  const { site, real } = worktree;
  const common = await commonFolderOf(worktree);
  const textOf = (path: string): string => (statOf(path)?.isFile() ? readFileSync(path, "utf8") : "");
  const usual = join(process.env.XDG_CONFIG_HOME || join(home(), ".config"), "git/ignore");
  const globalIgnores = await real.git(["config", "--path", "core.excludesFile"]).catch(orElse(usual));
  const shallow = textOf(join(common, "shallow"));
  return {
    "git/objects/": "",
    "git/refs/": "",
    "git/config": [
      "[core]\nrepositoryformatversion = 1\nbare = false\nlogAllRefUpdates = true\n[gc]\nauto = 0",
      `[extensions]\nobjectformat = ${objectFormatOf(site)}`,
      "[user]\nname = Harness\nemail = harness@localhost",
      `${await identityConfig(real)}\n`,
    ].join("\n"),
    "git/info/exclude": `${textOf(resolve(site.repository, globalIgnores))}\n${textOf(join(common, "info/exclude"))}\n`,
    ...(shallow && { "git/shallow": shallow }),
  };
}

/** Takes in the bundle that a Pod has sent, as from a stranger. It can be done again after a crash. */
export async function receiveWorktree(context: RunContext, bundle: string, scratch: string): Promise<void> {
  const worktree = recallWorktree(context);
  const { site, real, git } = worktree;
  // git checks the objects of a fetch and not those of a bundle, so they pass through a repository of their own.
  const cwd = join(scratch, "git");
  const common = await commonFolderOf(worktree);
  await git(["init", "--quiet", "--bare", "--template=", `--object-format=${objectFormatOf(site)}`, cwd], {
    cwd: scratch,
  });
  writeFileSync(join(cwd, "objects/info/alternates"), `${join(common, "objects")}\n`);
  if (statOf(join(common, "shallow"))) writeFileSync(join(cwd, "shallow"), readFileSync(join(common, "shallow")));
  const heads = await git(["bundle", "unbundle", bundle], { cwd, env: { GIT_DIR: cwd } });
  const [state = ""] = /^[0-9a-f]+/.exec(heads) ?? [];
  await fetchChecked(real, cwd, [state]);

  const [head = "", staged = "", ...others] = (await real.git(["rev-parse", `${state}^@`])).split("\n");
  const unreached = others.length > 0 ? await listCommits(real, others, [head, SENT]) : [];
  await real.snapshot(await real.git(["rev-parse", "HEAD"]), []);
  await real.git(["read-tree", "--reset", "-u", state]);
  await takeOverHead(worktree, { head, staged, left: others.filter((tip) => unreached.includes(tip)) });
  await real.git(["update-ref", RECEIVED, state]);
}
