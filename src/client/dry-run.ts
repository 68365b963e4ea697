import { resolve } from "node:path";
import type { Agent, Invocation } from "../agents/invocation.ts";
import type { OneShot } from "../config/model.ts";
import { git } from "../platform/git.ts";
import { allowanceOf } from "../queue/budget.ts";
import { environmentOf } from "../run/environment.ts";
import { ROLE_NAMES, type RoleName } from "../run/loop/briefing.ts";
import { briefingFor } from "../run/loop/role.ts";
import { textOf } from "../run/prompts.ts";
import { buildInvocation } from "../run/step/invocation.ts";
import { prefixOf } from "../run/worktree/site.ts";
import type { Workspace } from "./workspace.ts";

/** What would be spawned for one agent, with secrets masked. */
export interface DryInvocation extends Pick<Invocation, "argv" | "delivery"> {
  cwd: string;
}

/** A loop has one for each role, and shows its first role's as its own. */
export type DryRun = DryInvocation & { roles?: (DryInvocation & { role: RoleName })[] };

/** Stands where a real run has its number. */
const RUN_ID = "RUN";

export async function dryRunOf({ store, catalog }: Workspace, harness: OneShot): Promise<DryRun> {
  const { loop, workdir } = harness;
  const { variables: env, mask } = environmentOf(harness);
  const allowance = allowanceOf({ store, settings: catalog.settings, now: Date.now() }, harness, 0);
  const cwd = harness.worktree
    ? resolve(store.worktreeOf(RUN_ID), await prefixOf(git, workdir).catch(() => ""))
    : workdir;
  const invoke = async (agent: Agent, text: string | null): Promise<DryInvocation> => {
    const prompt = text === null ? null : { text, path: store.runFolder(RUN_ID).prompt };
    const request = { harness, agent, runId: RUN_ID, cwd, env, prompt, allowance, paths: store };
    const { argv, delivery } = await buildInvocation(request);
    return { argv: argv.map(mask), cwd, delivery };
  };

  const prompt = harness.prompt && textOf(harness, harness.prompt);
  if (!loop) return invoke(harness.agent, prompt);
  const situation = { loop, goal: prompt ?? "", tick: 1, base: "HEAD", feedback: [] };
  const roles = [];
  for (const role of ROLE_NAMES) {
    const own = loop[role];
    if (own) roles.push({ role, ...(await invoke(own.agent, briefingFor(harness, role, own, situation))) });
  }
  const [{ role: _, ...first }] = roles as [(typeof roles)[number]];
  return { ...first, roles };
}
