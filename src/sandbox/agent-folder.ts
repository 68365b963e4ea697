/** The agent's own folders in the private HOME, made anew for each step. This runs in the wrapper, outside the sandbox. */
import { readFileSync, renameSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { VendorKind } from "../agents/kinds.ts";
import { withoutRefreshTokens } from "../agents/login.ts";
import { NEEDS } from "../agents/needs.ts";
import { type Environment, inheritedEnvironment } from "../platform/executable.ts";
import { linkAt, makePrivateFolder, pathsIn, statOf } from "../platform/files.ts";
import { canonical, isWithin } from "../platform/paths.ts";
import { shareLogin } from "./agent-login.ts";
import { namesInHome, realPath } from "./home-names.ts";
import { PrivateHome } from "./wrapper/private-home.ts";

/** What Harness tells the wrapper of a step's agent. It travels as JSON. */
export interface AgentPlan {
  kind: VendorKind;
  model: string | null;
  ownCall?: string;
  /** What it obeys, as far as the policy grants that. */
  read: string[];
  /** How to run its CLI outside the sandbox. */
  outside: { program?: string; PATH: string };
  /** Where its sessions go. Left out, they go when the step ends. */
  sessions?: string;
  /** When the step before was refused its login. */
  refusedAt?: number;
}

export interface AgentStep {
  home: PrivateHome;
  /** The step's variables, with the user's own HOME and all that moves a part of it. */
  env: Environment;
  cwd: string;
  /** A folder that no step can write, and that goes when this one ends. */
  folder: string;
  policy: { read: string[]; stateFolder: string; home?: { cache: string } };
}

/** What the agent's folders add to the step. */
export interface AgentFolder {
  write: string[];
  /** On top of the step's variables. Undefined removes one. */
  env: Partial<Environment>;
  /** After the step, however it ended, unless the wrapper is killed. */
  close(): Promise<void>;
}

/** What a CLI, or the shell that it starts, would obey in HOME beside its own folders. */
const OBEYED =
  ".agents .claude .opencode .env .bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile".split(" ");

/** Before the step. If it throws, the step is not started, and the run fails as `sandbox` with the error's message. */
export async function openAgentFolder(plan: AgentPlan, step: AgentStep): Promise<AgentFolder> {
  const { home, env, cwd, folder, policy } = step;
  const needs = NEEDS[plan.kind](env, cwd);
  const usual = NEEDS[plan.kind]({ HOME: home.path }, cwd).folders.map((path) => relative(home.path, path));
  // Each of the agent's folders is granted by itself, outside HOME. A step could otherwise put a symlink where its login is handed in.
  const own = needs.folders.map((_, index) => new PrivateHome(join(folder, `agent-${index}`)));
  const placeOf = (path: string): [PrivateHome, string] => {
    const index = needs.folders.findIndex((each) => isWithin(path, each));
    return [own[Math.max(index, 0)] as PrivateHome, relative(needs.folders[index] ?? dirname(path), path)];
  };

  for (const name of OBEYED) {
    await home.clear(name);
    if (policy.read.includes(realPath(name, env))) home.link(name, canonical(realPath(name, env)));
  }
  for (const [index, { path }] of own.entries())
    for (const name of new Set([usual[index] as string, ...namesInHome(needs.folders[index] as string, env)]))
      symlinkSync(path, await home.clear(name));

  const sessions = plan.sessions ?? join(folder, "sessions");
  makePrivateFolder(sessions);
  const linkInside = async (path: string, target: string): Promise<void> => {
    const [place, name] = placeOf(path);
    symlinkSync(target, await place.clear(name));
  };
  if (needs.sessions && !needs.folders.includes(needs.sessions)) await linkInside(needs.sessions, sessions);
  for (const path of plan.read) {
    if (needs.folders.includes(dirname(path))) await linkInside(path, canonical(path));
    else if (dirname(path) === needs.sessions) symlinkSync(canonical(path), join(sessions, basename(path)));
    else if (!needs.folders.some((each) => isWithin(path, each) || isWithin(each, path)))
      for (const name of namesInHome(path, env)) await relink(home, name, path, plan.read);
  }
  for (const path of needs.copies?.filter((each) => statOf(each)?.isFile()) ?? []) {
    const [place, name] = placeOf(path);
    await place.clear(name);
    place.write(name, withoutRefreshTokens(readFileSync(path, "utf8")));
  }

  const { login } = needs;
  const copy = login && join(placeOf(login.file)[0].path, basename(login.file));
  // The harness decides which account that is, so a key that it has unset must not come back from Harness's own variables.
  const isOfCli = ([name]: [string, string]): boolean =>
    needs.variables.test(name) || /^(HOME$|SSL_|NODE_EXTRA_CA)/.test(name);
  const variables = [
    ...Object.entries(inheritedEnvironment()).filter((each) => !isOfCli(each)),
    ...Object.entries(env).filter(isOfCli),
  ];
  const sharing = { ...plan, env: Object.fromEntries(variables), lock: join(policy.stateFolder, "login.lock") };
  const stopSharing = login && copy ? await shareLogin(login, copy, sharing) : undefined;
  // This CLI runs code from its cache, so its cache must not be in the harness's, where an earlier run could plant some.
  const hasCache = usual.some((name) => dirname(name) === ".cache");
  return {
    write: [...own.map(({ path }) => path), sessions],
    env: {
      ...needs.inside?.(own[0]?.path ?? "", sessions),
      ...(hasCache && { XDG_CACHE_HOME: join(home.path, ".cache") }),
    },
    async close() {
      await stopSharing?.();
      if (hasCache && policy.home) await keepCaches(home, policy.home.cache).catch(() => {});
    },
  };
}

/** `.cache` was a folder of links for this step. Moves what the step's tools have added there to the harness's cache. */
async function keepCaches(home: PrivateHome, cache: string): Promise<void> {
  const folder = join(home.path, ".cache");
  for (const path of linkAt(folder) ? [] : pathsIn(folder))
    if (!linkAt(path) && !statOf(join(cache, basename(path)))) renameSync(path, join(cache, basename(path)));
  await home.clear(".cache");
}

/** Links `name` to `path`, unless `path` lies in another of `all`, whose link already leads to it. */
async function relink(home: PrivateHome, name: string, path: string, all: string[]): Promise<void> {
  if (all.some((each) => each !== path && isWithin(path, each))) return;
  await home.clear(name);
  home.link(name, canonical(path));
}
