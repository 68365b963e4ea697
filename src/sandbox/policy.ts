/** Works out what one step may touch. */

import { lstatSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, isAbsolute, resolve } from "node:path";
import type { Agent } from "../agents/invocation.ts";
import { type OwnNeeds, onlyReads } from "../agents/own-needs.ts";
import { foldersUpFrom } from "../agents/settings.ts";
import { locate } from "../config/locations.ts";
import type { Project, Settings } from "../config/model.ts";
import type { Sandbox } from "../config/sandbox.ts";
import { git } from "../git/git.ts";
import { type Environment, findExecutable, inheritedEnvironment } from "../platform/executable.ts";
import { makePrivateFolder, statOf } from "../platform/files.ts";
import { canonical, home, isWithin, xdgFolder } from "../platform/paths.ts";
import type { RunPaths } from "../run/assignment.ts";
import type { PlannedHarness } from "../run/plan.ts";
import { UserError } from "../text/errors.ts";
import { namesInHome } from "./home-names.ts";
import { installsOf } from "./installs.ts";
import { gitConfigFiles, harnessFiles, inputsOf, outerWordsOf, projectFiles } from "./own-files.ts";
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
  tree: Pick<Policy, "write" | "frozen"> | null;
  readOnly: boolean;
  /** The files and folders that Harness hands it, beside those that its variables name. */
  given: string[];
}

const GIVEN_FILES = ["HARNESS_PROMPT_FILE", "HARNESS_EVENT_FILE", "HARNESS_ANSWER_FILE"];
const CERTIFICATES = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];

/** Throws a `UserError` when something that must not change cannot be protected. */
export async function policyFor(request: PolicyRequest): Promise<Policy> {
  const { harness, env, needs, tree, readOnly } = request;
  const sandbox = harness.sandbox as Sandbox;
  const workdir = canonical(harness.hasOwnFolder ? request.cwd : harness.workdir);
  const files = harnessFiles(harness, request.settings, request.projects);
  const secret = [...storesOf(request), ...files.secret].map(canonical);
  const named = (variables: string[]): string[] => variables.flatMap((name) => env[name] || []);

  // An outer step may run anything in workdir, such as a script that its own script calls.
  const ownsWorkdir = harness.hasOwnFolder || (!harness.worktree && outerWordsOf(harness).length === 0);
  const work = [
    ...(tree?.write ?? (ownsWorkdir ? [workdir] : [])),
    ...named(harness.memory ? ["HARNESS_MEMORY_DIR"] : []),
  ];
  const everWritable = [...work, ...sandbox.write].flatMap((path) => [path, canonical(path)]);
  const isPlanted = (path: string): boolean => linkOnTheWay(path, everWritable) !== undefined;
  const granted = (paths: string[]): string[] =>
    paths.filter((path) => !isPlanted(path) && !secret.some((each) => isWithin(canonical(path), each)));

  const extra = granted(sandbox.write);
  const writable = readOnly ? extra.filter((path) => !isWithin(canonical(path), workdir)) : [...work, ...extra];
  const write = [...writable, ...(needs?.state ?? [])].map(canonical);
  const hidden = [...privateFolders(), ...(needs?.folders ?? []), ...secret].map(canonical);
  const isHidden = (path: string): boolean => hidden.some((each) => isWithin(path, each));

  const gitConfig = await gitConfigFiles();
  const settings = [...(needs?.settings ?? []), ...(needs?.read ?? [])];
  const programs = [findExecutable(request.program, env, request.cwd) ?? []].flat();
  const isTrusted = (path: string): boolean => !everWritable.some((each) => isWithin(path, each));
  const installs = installsOf(foldersOnPath(env).filter(isHidden), programs, isTrusted);
  const project = harness.hasOwnFolder ? [] : [workdir, ...(await gitFolderOf(workdir))];
  const wanted = [...project, ...gitConfig, ...installs, ...sandbox.read];
  const read = [
    ...granted([...wanted, ...settings, ...inputsOf(harness), ...named(CERTIFICATES)]),
    ...[...request.given, ...named(GIVEN_FILES), ...(readOnly ? work : [])],
  ];

  const ownPrograms = foldersOnPath(inheritedEnvironment()).map((folder) => `${folder}/`);
  const inWorkdir = !harness.hasOwnFolder && write.some((path) => isWithin(workdir, path) || isWithin(path, workdir));
  const steering = [...files.steering, ...gitConfig, ...settings, ...ownPrograms, ...(needs?.frozen ?? [])];
  return {
    hidden: unique(hidden),
    // A symlink is needed under its own name too.
    read: unique(read.flatMap((path) => [resolve(path), canonical(path)])).filter(
      (path) => isHidden(path) && statOf(path),
    ),
    write: unique(write),
    frozen: frozenAmong(
      [...steering, ...(inWorkdir ? await projectFiles(workdir) : []), ...(tree?.frozen ?? [])],
      write,
    ),
    domains: unique([...(needs?.hosts ?? []), ...sandbox.domains]),
    unixSockets: sandbox.unixSockets,
    stateFolder: request.paths.folder,
    home: { links: linksTo([...granted(wanted), ...extra], env) },
    agent: needs,
  };
}

export const isReadOnly = (agent: Agent, role?: string): boolean => role === "verify" || onlyReads(agent);

/** Only what exists can be hidden, or made writable. */
export function makeAgentFolders(needs: OwnNeeds | undefined): void {
  const kept = [...(needs?.state ?? []), ...(needs?.frozen ?? [])].filter((path) => path.endsWith("/"));
  for (const folder of [...(needs?.folders ?? []), ...kept]) makePrivateFolder(folder);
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

/** Where the user's keys are, and the temporary files and sockets of other programs and runs. */
const privateFolders = (): string[] =>
  [home(), "/tmp", tmpdir(), `/run/user/${process.getuid?.()}`].filter((folder) => folder !== "/" && statOf(folder));

function storesOf({ paths }: PolicyRequest): string[] {
  return [paths.folder, xdgFolder("XDG_STATE_HOME", ".local/state"), locate({}).socket];
}

const foldersOnPath = (env: Environment): string[] => (env.PATH ?? "").split(delimiter).filter(isAbsolute);

/** That of the repository around workdir, which may lie above it. A `commondir` in workdir is a run's forgery. */
const gitFolderOf = (cwd: string): Promise<string[]> =>
  git(["rev-parse", "--git-common-dir"], { cwd }).then(
    (folder) => (statOf(resolve(cwd, "commondir")) ? [] : [resolve(cwd, folder)]),
    () => [],
  );

/** A symlink in `path` that lies in one of these folders, where a run could make or replace it. */
function linkOnTheWay(path: string, writable: string[]): string | undefined {
  return foldersUpFrom(resolve(path)).find(
    (each) =>
      writable.some((folder) => isWithin(canonical(dirname(each)), folder)) &&
      statOf(dirname(each))?.isDirectory() &&
      lstatSync(each, { throwIfNoEntry: false })?.isSymbolicLink(),
  );
}

/** Those of `paths` that could otherwise be written. */
function frozenAmong(paths: string[], write: string[]): string[] {
  const real = paths.map((path) => canonical(path) + (path.endsWith("/") ? "/" : ""));
  const frozen = unique(real.filter((path) => write.some((each) => isWithin(path, each))));
  for (const path of paths) {
    const link = linkOnTheWay(path, write);
    if (link && !frozen.some((each) => isWithin(canonical(dirname(link)), each)))
      throw new UserError(`${link} is a symlink, which a run could replace. Set worktree = true, or put a copy there`);
  }
  return frozen;
}
