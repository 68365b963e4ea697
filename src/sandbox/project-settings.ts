/** A worktree lacks the agent's settings that git does not track in the checkout. Each agent's step is lent copies of them. */
import { appendFileSync, constants, copyFileSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { namedBy } from "../agents/named-files.ts";
import { PROJECT_SETTINGS } from "../agents/needs.ts";
import { parsePlainToml } from "../config/document.ts";
import type { Environment } from "../platform/executable.ts";
import { linkAt, readJson, statOf, writeAtomically } from "../platform/files.ts";
import { canonical, isWithin } from "../platform/paths.ts";
import type { RunContext } from "../run/context.ts";
import { recallWorktree } from "../run/worktree/exchange.ts";
import { privateRepositoryOf } from "../run/worktree/private-repository.ts";
import { UserError } from "../text/errors.ts";

const NAMES = [
  ...PROJECT_SETTINGS,
  "CLAUDE.md",
  "CLAUDE.local.md",
  "AGENTS.md",
  "AGENTS.override.md",
  "GEMINI.md",
  "QWEN.md",
];

/** Call it after `lendRepository`. Returns the files elsewhere that the project's guard hooks name. */
export async function lendProjectSettings(
  context: RunContext,
  hooks: string[],
  cwd: string,
  env: Environment,
): Promise<string[]> {
  const { workdir, worktree, hasOwnFolder } = context.harness;
  if (hasOwnFolder) return [];
  if (worktree) await copyUntracked(context);
  const { guards } = namedBy(
    hooks.map((name) => join(workdir, name)),
    env,
    parsePlainToml,
  );
  const lost = guards.find((word) => !isAbsolute(word) && statOf(join(workdir, word)) && !statOf(join(cwd, word)));
  if (lost)
    throw new UserError(
      `a guard hook needs ${lost}, which the worktree lacks. Commit it, or make it in worktree_setup`,
    );
  return [...guards.filter(isAbsolute), ...hooks.map((name) => join(cwd, name)).filter(linkAt)];
}

async function copyUntracked(context: RunContext): Promise<void> {
  const { journal } = context;
  const { site, git, real } = recallWorktree(context);
  const list = ["ls-files", "-z", "--", ...new Set(NAMES.flatMap((name) => [name, site.prefix + name]))];
  const files = async (listed: Promise<string>): Promise<string[]> =>
    (await listed).split("\0").filter((name) => !/^$|\/$|\/node_modules\//.test(name));
  const withFlags = (...flags: string[]): string[] => list.toSpliced(1, 0, ...flags);
  const inWorktree = (...flags: string[]) => files(real.git(withFlags(...flags), { env: real.realIndex }));

  // What git ignores is in no diff, so nobody would see that an earlier step has left it.
  const ignored = await inWorktree("--others", "--ignored", "--exclude-standard");
  const setUp = await journal.once("settings-of-set-up", () => ignored);
  for (const name of ignored) if (!setUp.includes(name)) rmSync(join(site.path, name), { force: true });

  const untracked = await files(git(withFlags("--others"), { cwd: site.repository }));
  const tracked = untracked.length > 0 ? await inWorktree("--cached") : [];
  const lent = untracked.filter((name) => !tracked.includes(name) && !setUp.includes(name));
  writeAtomically(lentListFile(context), JSON.stringify(lent));
  for (const name of lent) {
    const [source, copy] = [join(site.repository, name), join(site.path, name)];
    if (!isInside(copy, site.path))
      throw new UserError(`${name} cannot be put in the worktree, where a symlink is on its way`);
    mkdirSync(dirname(copy), { recursive: true });
    rmSync(copy, { force: true });
    // The step follows a link itself, and so reads only what it may.
    if (linkAt(source))
      symlinkSync(
        canonical(source).replace(`${site.repository}/`, () => `${site.path}/`),
        copy,
      );
    else copyFileSync(source, copy, constants.COPYFILE_EXCL);
  }
  const patterns = lent.map((name) => `\n/${name.replace(/[^\w/]/g, "\\$&")}`);
  mkdirSync(join(privateRepositoryOf(context), "info"), { recursive: true });
  appendFileSync(join(privateRepositoryOf(context), "info/exclude"), patterns.join(""));
}

/** Once the step has ended or has failed to start, and before its work is saved. */
export function takeBackProjectSettings(context: RunContext): void {
  for (const name of readJson<string[]>(lentListFile(context)) ?? []) {
    const { path } = recallWorktree(context).site;
    if (isInside(join(path, name), path)) rmSync(join(path, name), { force: true, recursive: true });
  }
  rmSync(lentListFile(context), { force: true });
}

const lentListFile = ({ folder }: RunContext): string => join(folder.path, "lent-settings.json");

const isInside = (path: string, worktree: string): boolean => isWithin(canonical(dirname(path)), canonical(worktree));
