import { lstatSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { ADAPTERS, installedAgents, VENDOR_KINDS, type VendorKind } from "../../agents/kinds.ts";
import type { Locations } from "../../config/locations.ts";
import { git } from "../../git/git.ts";
import { findExecutable, inheritedEnvironment } from "../../platform/executable.ts";
import { makePrivateFolder, PRIVATE_FILE } from "../../platform/files.ts";
import { abbreviateHome, canonical, home, isWithin } from "../../platform/paths.ts";
import { UserError } from "../../text/errors.ts";
import { type Starter, starter, wantsSandbox } from "./starter.ts";
import type { TemplateName } from "./template-names.ts";

export interface WrittenStarter {
  harness: string;
  agent: VendorKind;
  files: string[];
  /** What the user must do before the first run can succeed. */
  warnings: string[];
}

const repositoryAt = (cwd: string): Promise<string | undefined> =>
  git(["rev-parse", "--show-toplevel"], { cwd }).catch(() => undefined);

/** As the checkout last heard it. One that was not cloned has no `origin/HEAD`, so the usual names are tried. */
async function defaultBranchOf(cwd: string): Promise<string | undefined> {
  const refs = ["HEAD", "main", "master"].map((name) => `refs/remotes/origin/${name}`);
  const format = "--format=%(if)%(symref)%(then)%(symref:lstrip=3)%(else)%(refname:lstrip=3)%(end)";
  return (await git(["for-each-ref", "--count=1", format, ...refs], { cwd })) || undefined;
}

/** Why a harness in this folder cannot have a sandbox here. Undefined when it can. */
async function obstacleToSandbox(workdir: string): Promise<string | undefined> {
  if (isWithin(canonical(home()), canonical(workdir))) return "its workdir holds your home folder";
  return (await import("../../sandbox/wrapper/probe.ts")).sandboxFault();
}

/** Writes a first config and its prompt, for the agent that is installed and the checkout that the user is in. */
export async function writeStarter({ config }: Locations, template: TemplateName): Promise<WrittenStarter> {
  const installed = installedAgents();
  const agent = installed[0] ?? (VENDOR_KINDS[0] as VendorKind);
  const repository = await repositoryAt(process.cwd());
  const opensPulls = template === "pull-request";
  const found = opensPulls && repository ? await defaultBranchOf(repository) : undefined;
  const defaultBranch = found ?? "main";
  const workdir = (template !== "self-improvement" && repository) || dirname(config);
  const obstacle = wantsSandbox(template) ? await obstacleToSandbox(workdir) : undefined;
  const { harness, knowsTests, files } = starter({
    ...{ template, configPath: config, agent, repository, defaultBranch },
    hasSandbox: obstacle === undefined,
  });
  writeNewFiles(files);

  const warnings: string[] = [];
  if (installed.length === 0) {
    const programs = Object.values(ADAPTERS).map((adapter) => adapter.executable);
    warnings.push(
      `No agent was found on PATH (${programs.join(", ")}), so the config names ${agent}. Install one before the first run.`,
    );
  }
  if (obstacle) warnings.push(`The agent may run any command as you, since a sandbox cannot be used: ${obstacle}`);
  const runsTests = opensPulls || template === "fix-tests";
  const testKeys = opensPulls ? "check" : "check and precondition";
  if (runsTests && !repository)
    warnings.push("This is not a git checkout. Set workdir and check in the config to those of one.");
  else if (runsTests && !knowsTests)
    warnings.push(`The config guesses \`make test\`. Set ${testKeys} to how this project is tested.`);
  if (opensPulls && !found)
    warnings.push("The config guesses that pull requests go to main at origin. See worktree_base and on_success.");
  if ((template === "triage" || template === "pipeline") && !repository)
    warnings.push("This is not a git checkout. Set workdir in the config to one.");
  const jobOfGh = opensPulls ? "opens the pull requests" : template === "triage" && "lists the issues";
  if (jobOfGh && !findExecutable("gh", inheritedEnvironment(), process.cwd()))
    warnings.push(`gh, which ${jobOfGh}, was not found on PATH. Install it, and run \`gh auth login\`.`);
  if (template === "self-improvement" && !(await repositoryAt(dirname(config)))) {
    warnings.push(
      `The loop proposes its changes on a branch, so first make ${abbreviateHome(dirname(config))} a git repository and commit your prompts.`,
    );
  }
  return { harness, agent, files: files.map(({ path }) => path), warnings };
}

/** Writes none of them if any exists. */
function writeNewFiles(files: Starter["files"]): void {
  const taken = files.find(({ path }) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken) {
    throw new UserError(
      `${abbreviateHome(taken.path)} already exists, so nothing was written. --config names another place to start`,
    );
  }
  for (const { path, text } of files) {
    makePrivateFolder(dirname(path));
    writeFileSync(path, text, { flag: "wx", mode: PRIVATE_FILE });
  }
}
