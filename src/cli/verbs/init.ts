import { lstatSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { installedAgents } from "../../agents/installed.ts";
import { ADAPTERS, VENDOR_KINDS, type VendorKind } from "../../agents/kinds.ts";
import { makePrivateFolder, PRIVATE_FILE } from "../../platform/files.ts";
import { git } from "../../platform/git.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { starter } from "../../starter/starter.ts";
import type { TemplateName } from "../../starter/template-names.ts";
import { UserError } from "../../text/errors.ts";
import { plain, shellWords } from "../../text/plain.ts";
import { type Context, EXIT } from "../context.ts";
import { paint, print, printJson, warn } from "../output.ts";

const repositoryAt = (cwd: string): Promise<string | undefined> =>
  git(["rev-parse", "--show-toplevel"], { cwd }).catch(() => undefined);

export async function init({ locations, json }: Context, { template }: { template: TemplateName }): Promise<number> {
  const installed = installedAgents();
  const agent = installed[0] ?? (VENDOR_KINDS[0] as VendorKind);
  const repository = await repositoryAt(process.cwd());
  const { harness, knowsTests, files } = starter({ template, configPath: locations.config, agent, repository });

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

  if (installed.length === 0) {
    const programs = Object.values(ADAPTERS).map((adapter) => adapter.executable);
    warn(
      `No agent was found on PATH (${programs.join(", ")}), so the config names ${agent}. Install one before the first run.`,
    );
  }
  const folder = dirname(locations.config);
  if (template === "fix-tests" && !repository)
    warn("This is not a git checkout. Set workdir and check in the config to those of one.");
  else if (template === "fix-tests" && !knowsTests)
    warn("The config guesses `make test`. Set check and precondition to how this project is tested.");
  if (template === "self-improvement" && !(await repositoryAt(folder))) {
    warn(
      `The loop proposes its changes on a branch, so first make ${abbreviateHome(folder)} a git repository and commit your prompts.`,
    );
  }

  if (json) printJson({ template, harness, agent, files: files.map(({ path }) => path) });
  else {
    const command = (...words: string[]): string =>
      shellWords(["harness", ...(locations.isDefault ? [] : ["--config", locations.config]), ...words]);
    const steps = [
      [command("run", harness), "try it now"],
      [command("serve"), "keep it on schedule; leave this in tmux"],
      [command("digest"), "see what happened"],
    ] as const;
    print([
      ...files.map(({ path }) => `Wrote ${plain(abbreviateHome(path))}`),
      "",
      `Read and edit both, then:`,
      ...steps.map(([line, why]) => `  ${plain(line.padEnd(steps[0][0].length))}  ${paint("dim", `# ${why}`)}`),
    ]);
  }
  return EXIT.ok;
}
