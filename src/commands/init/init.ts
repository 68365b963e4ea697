import { dirname } from "node:path";
import { Option } from "@commander-js/extra-typings";
import { ADAPTERS, VENDOR_KINDS, type VendorKind } from "../../agents/kinds.ts";
import { detect } from "../../backlog/detect.ts";
import type { Locations } from "../../config/locations.ts";
import { confinedAmong } from "../../config/model.ts";
import { isError } from "../../config/problem.ts";
import { loadMain } from "../../config/read/load.ts";
import { git } from "../../git/git.ts";
import { findExecutable, inheritedEnvironment } from "../../platform/executable.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { obstacleToConfining } from "../../sandbox/readiness.ts";
import { messageOf } from "../../text/errors.ts";
import { plain, shellWords } from "../../text/plain.ts";
import { paint, print, printJson, say, warn } from "../print/output.ts";
import { sayProblems } from "../print/problems.ts";
import { type Context, EXIT, type Kit } from "../program/verb.ts";
import { starter, TEMPLATE_NAMES, type TemplateName } from "./starter.ts";
import { writeStarter } from "./write.ts";

export function declare({ verb, act }: Kit): void {
  verb("init", "write a starter job and its prompt", "", "--template fix-tests")
    .addOption(new Option("--template <template>", "which starter").choices(TEMPLATE_NAMES).default(TEMPLATE_NAMES[0]))
    .action(act(init));
}

/** Writes a job and its prompt, for the agent that is installed and the checkout that the user is in. */
async function init({ locations, json }: Context, { template }: { template: TemplateName }): Promise<number> {
  const { config } = locations;
  const repository = await repositoryAt(process.cwd());
  const { agent: installed, ...toolchain } = await detect(repository);
  const agent = installed ?? (VENDOR_KINDS[0] as VendorKind);
  const opensPulls = template === "pull-request" || template === "issues";
  const options = { template, configPath: config, agent, toolchain, repository };
  const job = starter(options);
  const { harness } = job;
  const { files, toml } = writeStarter(locations, job);

  if (!installed) {
    const programs = Object.values(ADAPTERS).map((adapter) => adapter.executable);
    warn(
      `No agent was found on PATH (${programs.join(", ")}), so the config names ${agent}. Install one before the first run.`,
    );
  }
  const written = loadMain(locations);
  sayProblems(written.problems.filter(isError));
  const obstacle = await obstacleToConfining(confinedAmong(written.harnesses));
  if (obstacle) warn(`This job is confined, and ${obstacle.fault}. ${obstacle.remedy}`);
  const runsTests = opensPulls || template === "fix-tests";
  const testKeys = opensPulls ? "check" : "check and precondition";
  if (runsTests && !repository)
    warn("This is not a git checkout. Set workdir and check in the config to those of one.");
  else if (runsTests && !toolchain.check) warn(`No tests were found. Set ${testKeys} to how this project is tested.`);
  if (opensPulls && repository) {
    const { connect } = await import("../../forge/forge.ts");
    await connect(written.settings.forges, { workdir: repository, worktree: null }).catch((error) =>
      warn(`Pull requests cannot be opened yet: ${plain(messageOf(error))}.`),
    );
  }
  if ((template === "triage" || template === "pipeline") && !repository)
    warn("This is not a git checkout. Set workdir in the config to one.");
  if (template === "triage" && !findExecutable("gh", inheritedEnvironment(), process.cwd()))
    warn("gh, which lists the issues, was not found on PATH. Install it, and run `gh auth login`.");
  if (template === "self-improvement" && !(await repositoryAt(dirname(config)))) {
    warn(
      `The loop proposes its changes on a branch, so first make ${abbreviateHome(dirname(config))} a git repository and commit your prompts.`,
    );
  }

  const wrote = files.map((path) => `Wrote ${plain(abbreviateHome(path))}`);
  const steps = nextSteps(locations, template, harness);
  if (json) printJson({ template, harness, agent, files, toml });
  else if (toml === null) print([...wrote, "", "Read and edit both, then:", ...steps]);
  else {
    // Only the job goes to stdout, so that it can be appended. The config may lack its last line end.
    print(["", toml]);
    say([...wrote, `Add the job to ${plain(abbreviateHome(config))}, then:`, ...steps].join("\n"));
  }
  return EXIT.ok;
}

function nextSteps(locations: Locations, template: TemplateName, harness: string): string[] {
  const command = (...words: string[]): string =>
    shellWords(["harness", ...(locations.isDefault ? [] : ["--config", locations.config]), ...words]);
  const steps = [
    template === "issues"
      ? [command("doctor"), "check the token and the label"]
      : [command("run", harness), template === "pipeline" ? "try the first step; serve runs the rest" : "try it now"],
    [command("serve"), `${template === "issues" ? "take the issues" : "keep it on schedule"}; leave this in tmux`],
    template === "pull-request" || template === "issues"
      ? [command("review"), "see the branches that wait"]
      : [command("digest"), "see what happened"],
  ] as const;
  const width = Math.max(...steps.map(([line]) => line.length));
  return steps.map(([line, why]) => `  ${plain(line.padEnd(width))}  ${paint("dim", `# ${why}`)}`);
}

const repositoryAt = (cwd: string): Promise<string | undefined> =>
  git(["rev-parse", "--show-toplevel"], { cwd }).catch(() => undefined);
