/** A program that carries out one plan for the harness `job`, with no store and no queue, and prints its report. */

import { join } from "node:path";
import { inspect } from "../../src/changes/inspect.ts";
import { loadMain } from "../../src/config/read/load.ts";
import { execute } from "../../src/run/execute.ts";
import { planFor } from "../../src/run/plan.ts";
import { runFolderAt } from "../../src/store/run-folder.ts";

const { config, state, id, continuation = null, params, allowance = null, isAdopted } = JSON.parse(process.argv[2]);
const { harnesses, settings } = loadMain({ config, isDefault: true, isExplicit: false });
const harness = harnesses.find(({ name }) => name === "job");

const report = await execute(
  {
    run: {
      id,
      harness: "job",
      trigger: "manual",
      attempt: 1,
      startedAt: Number(process.env.STARTED_AT),
      payloadId: null,
    },
    plan: isAdopted ? null : planFor(harness, { params }, continuation),
    env: harness.env,
    settings,
    record: {
      markBegun: async () => true,
      report() {},
      isOwned: () => true,
      stopRequest: () => null,
      hasFollowers: () => false,
      earlierChanges: async () => [],
      secretFiles: () => [],
      sessionTotals: () => undefined,
      allowance: (_, spent) => allowance && { ...allowance, leftUsd: allowance.leftUsd - (spent ?? 0) },
    },
    paths: {
      folder: state,
      runFolder: (number) => runFolderAt(join(state, "runs", String(number))),
      worktreeOf: (number) => join(state, "worktrees", String(number)),
      systemPromptOf: (name) => join(state, "system-prompts", `${name}.md`),
    },
    projects: () => [],
    now: Date.now,
    emit() {},
  },
  { open: async () => undefined },
  inspect,
);
console.log(JSON.stringify(report));
process.exit(0);
