import { spawn } from "node:child_process";
import { once } from "node:events";
import { needsOf } from "../../agents/own-needs.ts";
import { agentsOf, type Harness } from "../../config/model.ts";
import { requireExecutable } from "../../platform/executable.ts";
import { canonical } from "../../platform/paths.ts";
import { environmentOf } from "../../run/environment.ts";
import { makeAgentFolders } from "../../sandbox/policy.ts";
import { previewPolicy } from "../../sandbox/preview.ts";
import { spellForInside } from "../../sandbox/wrapper/launcher.ts";
import { explainFault, readReport, wrapperFor } from "../../sandbox/wrapper/policy.ts";
import { withReportFile } from "../../sandbox/wrapper/probe.ts";
import { UsageError, UserError } from "../../text/errors.ts";
import type { Workspace } from "./workspace.ts";

/** Runs a command in `workdir` under the policy of the harness's first agent, on this process's own input and output. */
export async function execConfined(
  { catalog, store }: Workspace,
  harness: Harness,
  [name = "", ...args]: string[],
): Promise<{ exitCode: number; blocked: string[] }> {
  if (harness.mode === "resident" || !harness.sandbox)
    throw new UsageError(`"${harness.name}" has no sandbox. Set sandbox = true in a one-shot`);
  const cwd = canonical(harness.workdir);
  const variables = { ...environmentOf(harness).variables, PWD: cwd, HARNESS_NAME: harness.name };
  const program = requireExecutable(name, variables, cwd);
  const [agent = harness.agent] = agentsOf(harness);
  makeAgentFolders(needsOf(agent, variables, cwd));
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
    return { exitCode: code ?? 1, blocked };
  });
}
