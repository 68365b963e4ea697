import { readEnvFile } from "../../config/env-file.ts";
import type { Locations } from "../../config/locations.ts";
import type { Harness } from "../../config/model.ts";
import { environmentOf } from "../../run/environment.ts";
import { UserError } from "../../text/errors.ts";
import { survey } from "../client/survey.ts";
import { openWorkspace } from "../client/workspace.ts";
import { checkAlerts, checkOutbox } from "./alerts.ts";
import { error, type Finding, type HarnessWithEnv, runsHere } from "./finding.ts";
import { checkLinger } from "./linger.ts";
import { checkPrograms } from "./programs.ts";
import { checkSandbox } from "./sandbox.ts";
import { checkBrakes, checkClock, checkConfig, checkServe } from "./serving.ts";
import { checkSources } from "./sources.ts";
import { checkAccounts, checkRoot, checkSecrets, checkWorkdirs } from "./surroundings.ts";
import { checkLeftWorktrees } from "./worktrees.ts";

/** Looks at everything that could spoil tonight's runs, without starting one. */
export async function runChecks(locations: Locations, { notify = false }): Promise<Finding[]> {
  const { catalog, store } = openWorkspace(locations);
  const clock = checkClock(store.slots.latestDecided(), Date.now());
  const harnesses = catalog.harnesses.filter((harness) => harness.error === null).map(withEnv);
  const found = await survey(locations).catch((fault) => {
    if (fault instanceof UserError) return error("serve", fault.message, "Resume it, or end it and start it again.");
    throw fault;
  });
  const servePath = "topic" in found ? undefined : found.status?.path;
  const onRunners = harnesses.flatMap(({ harness }) =>
    harness.mode === "oneshot" && harness.runner ? { harness, runner: harness.runner } : [],
  );
  const findings = [
    ...checkConfig(catalog, locations),
    ...("topic" in found ? [found] : [...checkServe(found), ...checkBrakes(found.harnesses)]),
    ...(await checkLinger(locations)),
    ...clock,
    ...(await checkPrograms(harnesses, servePath)),
    ...(await checkSandbox(harnesses, servePath)),
    ...(onRunners.length > 0 ? await (await import("./runners.ts")).checkRunners(onRunners, servePath) : []),
    ...checkAccounts(harnesses.filter(runsHere)),
    ...checkRoot(harnesses.filter(runsHere), process.getuid?.()),
    ...checkWorkdirs(harnesses),
    ...("topic" in found ? [] : await checkSources(catalog, store, found.status)),
    ...checkLeftWorktrees(store),
    ...checkSecrets(harnesses, catalog.settings),
    ...(await checkAlerts(catalog.settings, servePath, notify)),
    ...checkOutbox(store, Date.now()),
  ];
  store.close();
  return findings;
}

function withEnv(harness: Harness): HarnessWithEnv {
  const sources = [harness.env, ...harness.envFiles.map((path) => readEnvFile(path)?.variables ?? {})];
  const { variables, mask } = environmentOf(harness);
  return { harness, env: variables, mask, declared: new Set(sources.flatMap(Object.keys)) };
}
