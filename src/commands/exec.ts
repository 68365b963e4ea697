import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { agentsOf, type OneShot } from "../config/model.ts";
import { isError } from "../config/problem.ts";
import { requireExecutable } from "../platform/executable.ts";
import { canonical } from "../platform/paths.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { environmentOf } from "../run/environment.ts";
import { blockedNote } from "../sandbox/blame.ts";
import { previewPolicy } from "../sandbox/preview.ts";
import { explainFault, readReport, wrapperFor } from "../sandbox/wrapper/job.ts";
import { spellForInside } from "../sandbox/wrapper/launcher.ts";
import { withReportFile } from "../sandbox/wrapper/probe.ts";
import { UsageError, UserError } from "../text/errors.ts";
import { pick } from "./client/names.ts";
import { openWorkspace, type Workspace } from "./client/workspace.ts";
import { warn } from "./print/output.ts";
import { refuseOnErrors, requireConfig } from "./print/problems.ts";
import type { Context, Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("exec", "run a command in a harness's sandbox", "nightly -- npm test")
    .argument("<name>", "a harness")
    .argument("<command...>", "a program and its arguments, after --")
    .action(act(exec));
}

async function exec({ locations }: Context, name: string, command: string[]): Promise<number> {
  const workspace = openWorkspace(locations, undefined, "current");
  const { catalog, project } = workspace;
  requireConfig(locations, catalog);
  refuseOnErrors(catalog.main.problems);
  const harness = pick(name, catalog.harnesses, project?.name);
  refuseOnErrors(catalog.problems.filter((problem) => isError(problem) && problem.harness === harness.name));
  if (harness.mode === "resident" || !harness.sandbox)
    throw new UsageError(`"${harness.name}" has no sandbox. Set sandbox = true in a one-shot`);
  if (!harness.hasOwnFolder) return execConfined(workspace, harness, canonical(harness.workdir), command);
  const empty = canonical(mkdtempSync(join(tmpdir(), "harness-")));
  return execConfined(workspace, harness, empty, command).finally(() => removeFolder(empty));
}

/** Runs a command under the policy of the harness's first agent, on this process's own input and output. */
async function execConfined(
  { catalog, store }: Workspace,
  harness: OneShot,
  cwd: string,
  [name = "", ...args]: string[],
): Promise<number> {
  const variables = { ...environmentOf(harness).variables, PWD: cwd, HARNESS_NAME: harness.name };
  const program = requireExecutable(name, variables, cwd);
  const [agent = harness.agent] = agentsOf(harness);
  const { policy, env } = await previewPolicy({
    harness: { ...harness, memory: false },
    settings: catalog.settings,
    projects: catalog.projects,
    ...{ paths: store, agent, program, cwd, env: variables, tree: null },
  });

  return withReportFile(async (report) => {
    const wrapper = wrapperFor({ policy, cwd, report, endsAtOnce: true }, [spellForInside(program), ...args], env);
    const [own = "", ...ownArgs] = wrapper.argv;
    const child = spawn(own, ownArgs, { env: wrapper.env, cwd: "/", stdio: "inherit" });
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
      process.on(signal, () => child.pid && process.kill(child.pid, "SIGTERM"));
    const [code] = await once(child, "exit");
    const { fault, blocked } = readReport(report);
    if (fault !== undefined) throw new UserError(explainFault(fault, "see above; `harness doctor` has a remedy"));
    if (blocked.length > 0) warn(blockedNote(blocked));
    return code ?? 1;
  });
}
