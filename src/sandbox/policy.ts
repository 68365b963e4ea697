/** Works out what one step may touch. */

import { basename, delimiter, dirname, resolve } from "node:path";
import { type Agent, programOf } from "../agents/invocation.ts";
import { agentFilesIn, type OwnNeeds, onlyReads } from "../agents/own-needs.ts";
import { foldersUpFrom } from "../agents/settings.ts";
import { locate } from "../config/locations.ts";
import type { Project, Settings } from "../config/model.ts";
import type { Sandbox } from "../config/sandbox.ts";
import { git } from "../git/git.ts";
import { type Environment, findExecutable, foldersOnPath, inheritedEnvironment } from "../platform/executable.ts";
import { linkAt, statOf } from "../platform/files.ts";
import { canonical, isWithin, isWithinAny, xdgFolder } from "../platform/paths.ts";
import type { RunPaths } from "../run/assignment.ts";
import type { PlannedHarness } from "../run/plan.ts";
import { UserError } from "../text/errors.ts";
import type { AgentPlan } from "./agent-folder.ts";
import { cacheOf } from "./caches.ts";
import { configsIn, holdsToken, withIncluded } from "./git-tokens.ts";
import { boundSockets, ignoredInCheckout, privateFolders } from "./hidden.ts";
import { namesInHome } from "./home-names.ts";
import { installsOf } from "./installs.ts";
import {
  agentInputFiles,
  gitConfigFiles,
  harnessFiles,
  outerWordsOf,
  projectFiles,
  repositoriesIn,
} from "./own-files.ts";
import { cacheLinks, cacheVariables, copiedSettings, registriesOf, toolchainsOf } from "./toolchains.ts";
import type { Policy } from "./wrapper/job.ts";

export interface PolicyRequest {
  harness: PlannedHarness;
  settings: Settings;
  projects: Project[];
  paths: RunPaths;
  program: string;
  cwd: string;
  /** As the step gets it. */
  env: Environment;
  needs: OwnNeeds | undefined;
  /** The folders of its worktree, and what must not change in them. */
  tree: (Pick<Policy, "write" | "frozen"> & { hooks?: string }) | null;
  /** `worktree_setup` may copy the checkout's ignored files, such as a `.env`. */
  isSetUp?: boolean;
  readOnly: boolean;
  /** The files and folders that Harness hands it, beside those that its variables name. */
  given: string[];
}

const GIVEN_FILES = ["HARNESS_PROMPT_FILE", "HARNESS_EVENT_FILE", "HARNESS_ANSWER_FILE"];
const SYSTEM_GIT_CONFIG = "/etc/gitconfig";
const NIX_PROGRAMS = "/run/current-system";
const CERTIFICATES = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];

/** Throws a `UserError` when something that must not change cannot be protected. */
export async function policyFor(request: PolicyRequest): Promise<Policy> {
  const { harness, env, needs, tree, readOnly } = request;
  const sandbox = harness.sandbox as Sandbox;
  const workdir = canonical(harness.hasOwnFolder ? request.cwd : harness.workdir);
  const files = harnessFiles(harness, request.settings, request.projects);
  const agents = [inheritedEnvironment(), env].map(agentFilesIn);
  const agentFolders = agents.flatMap(({ folders }) => folders);
  const logins = agents.flatMap((each) => each.logins).filter(statOf);
  const secret = [...storesOf(request), ...files.secret, ...logins].map(canonical);
  const named = (variables: string[]): string[] => variables.flatMap((name) => env[name] || []);

  // An outer step may run anything in workdir, such as a script that its own script calls.
  const ownsWorkdir = harness.hasOwnFolder || (!harness.worktree && outerWordsOf(harness).length === 0);
  const work = [
    ...(tree?.write ?? (ownsWorkdir ? [workdir] : [])),
    ...named(harness.memory ? ["HARNESS_MEMORY_DIR"] : []),
  ];
  const everWritable = [...work, ...sandbox.write].flatMap((path) => [path, canonical(path)]);
  const isPlanted = (path: string): boolean => linkOnTheWay(path, everWritable) !== undefined;
  const isSecret = (path: string): boolean => isWithinAny(path, secret);
  const granted = (paths: string[]): string[] =>
    unique(paths).filter((path) => !isPlanted(path) && !isSecret(canonical(path)));

  const extra = granted(sandbox.write);
  const writable = readOnly ? extra.filter((path) => !isWithin(canonical(path), workdir)) : [...work, ...extra];
  const cache = cacheOf(request.paths.folder, harness.name);
  const write = [...writable, cache].map(canonical);
  const [gitConfig, gitFolder, ignored] = await Promise.all([
    gitConfigFiles(),
    gitFolderOf(workdir),
    harness.worktree && !request.isSetUp ? ignoredInCheckout(workdir) : [],
  ]);
  const allowed = [...granted(sandbox.read), ...extra].map(canonical);
  const ofCheckout = (ignored ?? [workdir]).filter((path) => !isWithinAny(path, allowed));
  const hidden = [...privateFolders(sandbox.unixSockets), ...agentFolders.filter(statOf), ...secret, ...ofCheckout].map(
    canonical,
  );
  const isHidden = (path: string): boolean => isWithinAny(path, hidden);

  const settings = needs?.read ?? [];
  const programs = [findExecutable(request.program, env, request.cwd) ?? []].flat();
  const isTrusted = (path: string): boolean => !isWithinAny(path, everWritable);
  const installs = installsOf(foldersOnPath(env), programs, { isHidden, isTrusted });
  const tools = [...installs, ...toolchainsOf(env).filter(statOf), ...(tree?.hooks ? [tree.hooks] : []), NIX_PROGRAMS];
  const project = harness.hasOwnFolder ? [] : [...(ignored ? [workdir] : []), ...gitFolder];
  const wanted = [...project, ...gitConfig, ...tools, ...sandbox.read];
  const read = [
    ...granted([...wanted, ...settings, ...agentInputFiles(harness), ...named(CERTIFICATES)]),
    ...[...request.given, ...named(GIVEN_FILES), ...(readOnly ? work : [])],
  ];

  const inSight = [...read, ...write].map(canonical);
  const isShown = (path: string, hiding: string): boolean =>
    inSight.some((each) => isWithin(path, each) && isWithin(each, hiding));
  const isOutOfSight = (path: string): boolean => hidden.some((each) => isWithin(path, each) && !isShown(path, each));
  const lost = needs?.guards.map(canonical).find(isOutOfSight);
  if (lost) throw new UserError(`a guard hook needs ${lost}, which is hidden. Add it to sandbox.read`);
  const inPlace = [...(harness.worktree || harness.hasOwnFolder ? [] : [workdir]), ...extra.map(canonical)];
  const unmatched = needs?.fromHome.find((path) =>
    inPlace.some((each) => isWithin(canonical(path), each) || isWithin(each, canonical(path))),
  );
  if (unmatched)
    throw new UserError(
      `a guard hook has a path from ~ or $HOME, which is another folder inside. Write it as ${unmatched}`,
    );

  const ownPrograms = foldersOnPath(inheritedEnvironment()).map((folder) => `${folder}/`);
  const inWorkdir = !harness.hasOwnFolder && write.some((path) => isWithin(workdir, path) || isWithin(path, workdir));
  const steering = [
    ...files.steering,
    ...gitConfig,
    ...settings,
    ...ownPrograms,
    ...agentFolders.map((folder) => `${folder}/`),
  ];
  const targets = unique(read.filter(statOf).map(canonical));
  const isGranted = (path: string): boolean => isWithinAny(path, [...targets, ...write]);
  // A symlink is needed under its own name too, unless it is in sight. Nothing can be mounted on one.
  const symlinks = read.map((path) => resolve(path)).filter((path) => !isGranted(path) && statOf(path));
  const sockets = sandbox.unixSockets ? [] : boundSockets().filter((path) => !isHidden(path) || isGranted(path));
  const isUsers = (path: string): boolean => isTrusted(canonical(path)) && !isPlanted(path);
  const repositories = [...gitFolder, ...inPlace.flatMap((folder) => repositoriesIn(folder))];
  const configs = withIncluded([SYSTEM_GIT_CONFIG, ...gitConfig, ...repositories.flatMap(configsIn)]);
  return {
    masked: configs.filter((path) => !isOutOfSight(path) && !allowed.includes(path) && holdsToken(path)),
    hidden: unique([...hidden, ...sockets.filter((path) => !allowed.includes(path))]),
    read: unique([...targets, ...symlinks]).filter(isHidden),
    write: unique(write),
    frozen: frozenAmong(
      [...steering, ...(inWorkdir ? await projectFiles(workdir) : []), ...(tree?.frozen ?? [])],
      write,
    ),
    domains: unique([...(needs?.hosts ?? []), ...sandbox.domains, ...registriesOf(env, isUsers)]),
    unixSockets: sandbox.unixSockets,
    stateFolder: request.paths.folder,
    home: {
      links: { ...cacheLinks(cache), ...linksTo([...granted(wanted), ...extra], env) },
      files: copiedSettings(env, cache, isUsers),
      variables: cacheVariables(cache),
      cache,
    },
    agent: needs && {
      kind: needs.kind,
      model: needs.agent.model,
      ownCall: needs.ownCall,
      read: granted(settings),
      outside: trustedProgram(programOf(needs.agent), env, (path) => isTrusted(path) && isTrusted(canonical(path))),
    },
  };
}

export const mayOnlyRead = (agent: Agent, role?: string): boolean => role === "verify" || onlyReads(agent);

/** How to run the agent's CLI outside. Nothing that a run can write may be run there. */
function trustedProgram(name: string, env: Environment, isTrusted: (path: string) => boolean): AgentPlan["outside"] {
  const PATH = foldersOnPath(env).filter(isTrusted).join(delimiter);
  const found = [name, basename(name)].flatMap((each) => findExecutable(each, { PATH }, "/") ?? []);
  return { program: found.find(isTrusted), PATH };
}

/** So that `~/NAME` means inside what it means outside. What lies in a linked folder needs no link of its own. */
function linksTo(paths: string[], env: Environment): Record<string, string> {
  const links = paths
    .filter(statOf)
    .flatMap((path) => namesInHome(path, env).map((name) => [name, canonical(path)] as const));
  return Object.fromEntries(
    links.filter(([name]) => !links.some(([other]) => other !== name && isWithin(name, other))),
  );
}

const unique = (items: string[]): string[] => [...new Set(items)];

function storesOf({ paths }: PolicyRequest): string[] {
  return [paths.folder, xdgFolder("XDG_STATE_HOME", ".local/state"), locate({}).socket];
}

/** The git folder of the repository around workdir, which may lie above workdir. A `commondir` in workdir is a run's forgery. */
const gitFolderOf = (cwd: string): Promise<string[]> =>
  git(["rev-parse", "--git-common-dir"], { cwd }).then(
    (folder) => (statOf(resolve(cwd, "commondir")) ? [] : [resolve(cwd, folder)]),
    () => [],
  );

/** A symlink in `path` that lies in one of these folders, where a run could make or replace it. */
function linkOnTheWay(path: string, writable: string[]): string | undefined {
  return foldersUpFrom(resolve(path)).find(
    (each) => linkAt(each) !== undefined && isWithinAny(canonical(dirname(each)), writable),
  );
}

/** Those of `paths` that could otherwise be written. */
function frozenAmong(paths: string[], write: string[]): string[] {
  const real = paths.map((path) => canonical(path) + (path.endsWith("/") ? "/" : ""));
  const frozen = unique(real.filter((path) => isWithinAny(path, write)));
  for (const path of paths) {
    const link = linkOnTheWay(path, write);
    if (link && !isWithinAny(canonical(dirname(link)), frozen))
      throw new UserError(`${link} is a symlink, which a run could replace. Set worktree = true, or put a copy there`);
  }
  return frozen;
}
