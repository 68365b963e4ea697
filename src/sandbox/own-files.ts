/** The files that steer what runs outside a sandbox: Harness's own, those of git, and a project's settings. */

import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { programOf } from "../agents/invocation.ts";
import { PROJECT_SETTINGS } from "../agents/needs.ts";
import { CONFIG_NAME } from "../config/locations.ts";
import {
  agentsOf,
  declaredIn,
  type Harness,
  type Project,
  promptFilesOf,
  type Settings,
  secretFilesOf,
} from "../config/model.ts";
import { loadMain, loadProject } from "../config/read/load.ts";
import { git } from "../git/git.ts";
import { statOf } from "../platform/files.ts";
import { expandHome, home, xdgFolder } from "../platform/paths.ts";
import type { PlannedHarness } from "../run/plan.ts";
import { ifPossible } from "../text/errors.ts";

/** For every harness of the main config, of this one's project and of `others`, as served and as on disk. A config may hold secrets too. */
export function harnessFiles(
  harness: PlannedHarness,
  settings: Settings,
  others: Project[],
): { secret: string[]; steering: string[] } {
  const main = loadMain({ config: settings.file, isDefault: false, isExplicit: false });
  const projects = [...new Set([harness.file, ...others.map((project) => project.path)])].filter(
    (file) => !main.sources.includes(file),
  );
  const files = [main, ...others, ...projects.map((file) => loadProject(file, settings))];
  const harnesses = [harness, ...files.flatMap(declaredIn)];
  const { notify } = settings;
  const envFiles = secretFilesOf(harnesses, settings);
  return {
    secret: [...envFiles, main.path, ...main.harnesses.map((each) => each.file)],
    steering: [
      ...[...projects, ...main.sources, ...envFiles],
      ...harnesses.flatMap((each) => ("agent" in each ? agentInputFiles(each) : [])),
      ...harnesses.flatMap((each) => filesIn(unconfinedWords(each), each.workdir)),
      ...filesIn(notify.command ?? [], notify.cwd),
    ],
  };
}

/** The files that its agents are given. */
export const agentInputFiles = (harness: PlannedHarness): string[] => [
  ...promptFilesOf(harness),
  ...agentsOf(harness).flatMap((agent) => agent.mcpConfig ?? []),
];

export const outerWordsOf = ({ precondition, context, onSuccess }: PlannedHarness): string[] =>
  [precondition, context, onSuccess].flatMap((argv) => argv ?? []);

function unconfinedWords(harness: Harness | PlannedHarness): string[] {
  if ("argv" in harness) return harness.argv;
  if (harness.sandbox) return outerWordsOf(harness);
  const agents = agentsOf(harness).flatMap((agent) => (agent.kind === "command" ? agent.template : programOf(agent)));
  return [...outerWordsOf(harness), ...(harness.worktree?.setup ?? []), ...agents, ...(harness.check ?? [])];
}

/** A command that the config gives as a string follows `-ec`, and names its files as the shell would read them. */
const withScriptsSplit = (words: string[]): string[] =>
  words.flatMap((word, at) => (words[at - 1] === "-ec" ? word.split(/[\s;&|<>()'"`]+/).map(expandHome) : word));

const filesIn = (words: string[], cwd: string): string[] =>
  withScriptsSplit(words)
    .map((word) => resolve(cwd, word))
    .filter((path) => statOf(path)?.isFile());

const DEEPEST_REPOSITORY = 3;

/** What git, the agents, direnv, an editor and Harness would obey in a folder of the user's. */
export async function projectFiles(folder: string): Promise<string[]> {
  const settings = await gitSettings(folder, []);
  const top = await git(["rev-parse", "--show-toplevel"], { cwd: folder }).catch(() => folder);
  const hooks = settings.flatMap(({ key, value }) => (key === "core.hookspath" ? resolve(top, expandHome(value)) : []));
  return [
    ...[".git/", `${CONFIG_NAME}/`, ".envrc", ".vscode/", ...PROJECT_SETTINGS].map((name) => join(folder, name)),
    ...repositoriesIn(folder),
    ...settings.map(({ file }) => resolve(top, file)),
    // husky's hooks, in `_`, run the scripts one folder up.
    ...hooks.map((path) => `${path.endsWith("/_") ? dirname(path) : path}/`),
  ];
}

/** The `.git` of each. */
export function repositoriesIn(folder: string, depth = DEEPEST_REPOSITORY): string[] {
  const entries = ifPossible(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    if (entry.name === ".git") return join(folder, entry.name);
    const goesOn = depth > 0 && entry.isDirectory() && entry.name !== "node_modules";
    return goesOn ? repositoriesIn(join(folder, entry.name), depth - 1) : [];
  });
}

/** The user's git config, with the files that it names. Not the credentials that lie beside it. */
export async function gitConfigFiles(): Promise<string[]> {
  const folder = join(dirname(xdgFolder("XDG_CONFIG_HOME", ".config")), "git");
  const settings = await gitSettings("/", ["--global", "--includes"]);
  return [
    join(home(), ".gitconfig"),
    ...["config", "ignore", "attributes"].map((name) => join(folder, name)),
    ...settings.flatMap(({ file, key, value }) =>
      /^core\.(excludes|attributes)file$/.test(key) ? [file, resolve("/", expandHome(value))] : file,
    ),
  ];
}

/** None without git, or without a config. */
async function gitSettings(cwd: string, scope: string[]): Promise<{ file: string; key: string; value: string }[]> {
  const listed = await git(["config", ...scope, "--list", "--show-origin", "-z"], { cwd }).catch(() => "");
  return [...listed.matchAll(/(?<=^|\0)file:([^\0]*)\0([^\n\0]*)\n?([^\0]*)/g)].map(
    ([, file = "", key = "", value = ""]) => ({ file, key, value }),
  );
}
