import { resolve } from "node:path";
import { type Agent, type Invocation, invocationOf } from "../agents/invocation.ts";
import { topLevelStrings } from "../config/document.ts";
import type { OneShot, Settings } from "../config/model.ts";
import { allowance, dailyAllowance, tightest } from "../queue/budget.ts";
import type { Store } from "../store/store.ts";
import { environmentOf } from "./environment.ts";
import { systemPromptFor } from "./prompts.ts";
import { prefixOf } from "./worktree/site.ts";

export interface Rehearsal extends Pick<Invocation, "argv" | "delivery"> {
  cwd: string;
}

export interface Stage {
  harness: OneShot;
  store: Store;
  settings: Settings;
}

/** Stands where a real run has its number. */
const RUN_ID = "RUN";

/** What would be spawned for this agent and prompt, with secrets masked. */
export async function rehearse(
  { harness, store, settings }: Stage,
  agent: Agent,
  prompt: string | null,
): Promise<Rehearsal> {
  const { variables, mask } = environmentOf(harness);
  const cwd = harness.worktree
    ? resolve(store.worktreeOf(RUN_ID), await prefixOf(harness.workdir).catch(() => ""))
    : harness.workdir;
  const system = await systemPromptFor(harness, agent);
  const left = tightest(
    allowance("max_cost_usd", harness.maxCostUsd, () => 0),
    dailyAllowance(store, settings, harness, Date.now()),
  );
  const { argv, delivery } = invocationOf(agent, {
    name: harness.name,
    runId: RUN_ID,
    cwd,
    env: variables,
    prompt: prompt === null ? null : { text: prompt, path: store.runFolder(RUN_ID).prompt },
    systemPrompt: system ? { text: system, path: store.systemPromptOf(harness.name) } : null,
    maxCostUsd: left && Math.max(0, left.leftUsd),
    parseToml: topLevelStrings,
  });
  return { argv: argv.map(mask), cwd, delivery };
}
