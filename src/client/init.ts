import { lstatSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { ADAPTERS, installedAgents, VENDOR_KINDS, type VendorKind } from "../agents/kinds.ts";
import type { Locations } from "../config/locations.ts";
import { makePrivateFolder, PRIVATE_FILE } from "../platform/files.ts";
import { git } from "../platform/git.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { type Starter, starter } from "../starter/starter.ts";
import type { TemplateName } from "../starter/template-names.ts";
import { UserError } from "../text/errors.ts";

export interface WrittenStarter {
  harness: string;
  agent: VendorKind;
  files: string[];
  /** What the user must do before the first run can succeed. */
  warnings: string[];
}

const repositoryAt = (cwd: string): Promise<string | undefined> =>
  git(["rev-parse", "--show-toplevel"], { cwd }).catch(() => undefined);

/** Writes a first config and its prompt, for the agent that is installed and the checkout that the user is in. */
export async function writeStarter({ config }: Locations, template: TemplateName): Promise<WrittenStarter> {
  const installed = installedAgents();
  const agent = installed[0] ?? (VENDOR_KINDS[0] as VendorKind);
  const repository = await repositoryAt(process.cwd());
  const { harness, knowsTests, files } = starter({ template, configPath: config, agent, repository });
  writeNewFiles(files);

  const warnings: string[] = [];
  if (installed.length === 0) {
    const programs = Object.values(ADAPTERS).map((adapter) => adapter.executable);
    warnings.push(
      `No agent was found on PATH (${programs.join(", ")}), so the config names ${agent}. Install one before the first run.`,
    );
  }
  if (template === "fix-tests" && !repository)
    warnings.push("This is not a git checkout. Set workdir and check in the config to those of one.");
  else if (template === "fix-tests" && !knowsTests)
    warnings.push("The config guesses `make test`. Set check and precondition to how this project is tested.");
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
