import { leftWorktrees } from "../../changes/left-worktrees.ts";
import { readEnvFile } from "../../config/env-file.ts";
import type { Locations } from "../../config/locations.ts";
import { confinedAmong, type Harness, type OneShot } from "../../config/model.ts";
import { backlogHarnesses } from "../../queue/backlog.ts";
import { environmentOf } from "../../run/environment.ts";
import { obstacleToConfining } from "../../sandbox/readiness.ts";
import type { Store } from "../../store/store.ts";
import { UserError } from "../../text/errors.ts";
import { oneLine, plain } from "../../text/plain.ts";
import { plural } from "../../text/words.ts";
import { OtherRelease, serveStatus } from "../client/control.ts";
import { survey } from "../client/survey.ts";
import { openWorkspace } from "../client/workspace.ts";
import { paint, print, printJson, say } from "../print/output.ts";
import { type Context, EXIT, type Kit } from "../program/verb.ts";
import { serviceFor } from "../service.ts";
import { checkAlerts, checkOutbox } from "./alerts.ts";
import { error, type Finding, type HarnessWithEnv, named, ok, runsHere, warning } from "./finding.ts";
import { checkPrograms } from "./programs.ts";
import { checkRepositories } from "./repositories.ts";
import { checkBrakes, checkClock, checkConfig, checkLinger, checkServe, otherRelease } from "./serving.ts";
import { checkSources } from "./sources.ts";
import { checkAccounts, checkLaunchd, checkRoot, checkSecrets, checkWorkdirs } from "./surroundings.ts";

const TONES = { ok: "green", warning: "yellow", error: "red" } as const;
const COLUMN = 9;

export function declare({ verb, act }: Kit): void {
  verb("doctor", "check what could spoil a run, and say how to mend it", "", "--notify")
    .option("--notify", "also send a test alert")
    .action(act(doctor));
}

async function doctor({ locations, json }: Context, options: { notify?: boolean }): Promise<number> {
  const checks = await runChecks(locations, options);
  const count = (status: Finding["status"]): number => checks.filter((check) => check.status === status).length;
  if (json) printJson({ ok: count("error") === 0, checks });
  else {
    print(checks.flatMap(findingLines));
    say(`\n${plural(count("error"), "error")}, ${plural(count("warning"), "warning")}`);
  }
  return count("error") === 0 ? EXIT.ok : EXIT.failure;
}

function findingLines({ status, topic, message, remedy }: Finding): string[] {
  const headline = paint(TONES[status], status.padEnd(COLUMN)) + paint("dim", topic.padEnd(COLUMN)) + oneLine(message);
  return remedy === null ? [headline] : [headline, `${" ".repeat(2 * COLUMN)}→ ${plain(remedy)}`];
}

/** Looks at everything that could spoil tonight's runs, without starting one. */
async function runChecks(locations: Locations, { notify = false }): Promise<Finding[]> {
  const { catalog, store } = openWorkspace(locations);
  const clock = checkClock(store.slots.latestDecided(), Date.now());
  const backlogs = backlogHarnesses(catalog, store);
  const all = [...catalog.harnesses, ...backlogs];
  const harnesses = all.filter((harness) => harness.error === null).map(withEnv);
  const found = await survey(locations).catch(async (fault) => {
    if (fault instanceof OtherRelease) return otherRelease((await serveStatus(locations))?.version);
    if (fault instanceof UserError) return error("serve", fault.message, "Resume it, or end it and start it again.");
    throw fault;
  });
  const servePath = "topic" in found ? undefined : found.status?.path;
  const onRunners = harnesses.flatMap(({ harness }) =>
    harness.mode === "oneshot" && harness.runner ? { harness, runner: harness.runner } : [],
  );
  const onForges = all.flatMap((harness) =>
    harness.mode === "oneshot" && harness.pullRequest && harness.error === null ? harness : [],
  );
  const findings = [
    ...checkConfig(catalog, locations, backlogs.length > 0),
    ...("topic" in found ? [found] : [...checkServe(found), ...checkBrakes(found.harnesses)]),
    ...(await checkLinger(locations)),
    ...checkLaunchd(serviceFor(locations).name, harnesses),
    ...clock,
    ...(await checkPrograms(harnesses, servePath)),
    ...(await checkSandbox(confinedAmong(all), servePath)),
    ...(onRunners.length > 0 ? await (await import("./runners.ts")).checkRunners(onRunners, servePath) : []),
    ...checkAccounts(harnesses.filter(runsHere)),
    ...checkRoot(harnesses.filter(runsHere), process.getuid?.()),
    ...checkWorkdirs(harnesses),
    ...(await checkRepositories(harnesses)),
    ...("topic" in found ? [] : await checkSources(catalog, store, found.status)),
    ...(onForges.length > 0 ? await (await import("./forges.ts")).checkForges(onForges, catalog.settings, store) : []),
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

async function checkSandbox(confined: OneShot[], servePath: string | undefined): Promise<Finding[]> {
  if (confined.length === 0) return [];
  const users = named(confined.map((harness) => ({ harness })));
  const obstacle = await obstacleToConfining(confined, servePath);
  if (!obstacle) return [ok("sandbox", `the sandbox (for ${users}) runs a confined command`)];
  return [error("sandbox", `for ${users}, ${obstacle.fault}`, obstacle.remedy)];
}

function checkLeftWorktrees(store: Store): Finding[] {
  const remedy = "Take what you need from it, delete it, and run `git worktree prune` in its repository.";
  return leftWorktrees(store).map((path) => warning("workdir", `the worktree ${path} belongs to no live run`, remedy));
}
