/** What a user can have serve do, beside reloading and stopping. Each resolves once it has been done. */

import { isAbsolute } from "node:path";
import { Catalog } from "../config/catalog.ts";
import type { Harness, OneShot, Profile } from "../config/model.ts";
import { headline, isError } from "../config/problem.ts";
import { loadProject } from "../config/read/load.ts";
import { textOnDisk } from "../config/served.ts";
import { ONLY_ADDED } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { canonical } from "../platform/paths.ts";
import * as queue from "../queue/commands.ts";
import { submit } from "../queue/submit.ts";
import type { Transaction } from "../queue/transaction.ts";
import { runsByDefault } from "../residents/policy.ts";
import { whenUnlocked } from "../store/faults.ts";
import { UsageError } from "../text/errors.ts";
import type { Server } from "./server.ts";

function runnable({ config }: Server, harness: Harness): OneShot {
  if (!config.catalog.get(harness.name)) throw new UsageError(`"${harness.name}" ${ONLY_ADDED}`);
  if (harness.error !== null) throw new UsageError(`"${harness.name}" cannot run: ${harness.error}`);
  if (harness.mode === "resident") throw new UsageError(`"${harness.name}" is a resident. Use \`harness start\``);
  return harness;
}

/** Returns the new record, which has started if there was room. */
export async function submitRun(server: Server, fire: (tx: Transaction) => Run): Promise<Run> {
  const run = await server.transactor.transactSoon(fire);
  server.tick();
  return server.store.runs.current(run) ?? run;
}

export const trigger = (server: Server, harness: Harness, order?: queue.Order): Promise<Run> =>
  submitRun(server, (tx) => queue.trigger(tx, runnable(server, harness), order));

/** On a one-shot, to start is to trigger it and to stop is to cancel its run. */
export async function command(server: Server, action: "start" | "stop" | "restart", harness: Harness): Promise<void> {
  if (harness.mode === "resident") await server.residents.command(action, harness);
  else if (action === "start") await trigger(server, harness);
  else if (action === "stop") await stopRuns(server, (tx) => queue.cancel(tx, (run) => run.harness === harness.name));
  else await stopRuns(server, (tx) => queue.restart(tx, runnable(server, harness)));
}

export async function stopRuns(server: Server, request: (tx: Transaction) => Run[]): Promise<void> {
  await server.worker.untilStopped(await server.transactor.transactSoon(request));
  server.tick();
}

/** Returns the members of this profile and of the one that it replaces. */
export async function useProfile(server: Server, profile: Profile): Promise<Harness[]> {
  const { catalog } = server.config;
  const harnessesOf = (names: string[]): Harness[] => names.flatMap((name) => catalog.get(name) ?? []);
  const members = harnessesOf(profile.harnesses).filter((harness) => harness.error === null);
  const others = harnessesOf(server.residents.profile?.harnesses ?? []).filter(
    (harness) => harness.error === null && !members.includes(harness),
  );
  await whenUnlocked(() => server.residents.choose(profile));
  // The old set goes first, since the new one may need its ports and folders.
  await Promise.all(others.map((harness) => command(server, "stop", harness)));
  await Promise.all(members.map((harness) => command(server, "start", harness)));
  return [...members, ...others];
}

/** Registers a project as its file is now, unless it has an error, and starts what it enables. Returns its harnesses. */
export async function projectUp(server: Server, file: string): Promise<Harness[]> {
  if (!isAbsolute(file)) throw new UsageError(`the path of a project's file must be absolute: ${file}`);
  const { config, store, residents } = server;
  if (canonical(file) === canonical(config.catalog.main.path)) throw new UsageError(`${file} is the main config`);
  const others = config.catalog.projects.filter((project) => project.path !== file);
  // Read once, so that the text that is checked is the one that is served.
  const text = textOnDisk(file);
  const drafts = text === null ? undefined : new Map([[file, text]]);
  const tried = new Catalog(config.catalog.main, [...others, loadProject(file, config.settings, drafts)]);
  const error = tried.projects.at(-1)?.problems.find(isError);
  if (error) throw new UsageError(headline(error));

  const isNew = others.length === config.catalog.projects.length;
  await whenUnlocked(() => store.projects.add(file, text));
  server.reload({ asked: false });
  const harnesses = config.catalog.projects.find((project) => project.path === file)?.harnesses ?? [];
  const starts = (harness: Harness): boolean =>
    harness.mode === "resident" ? runsByDefault(harness, undefined) : isNew && harness.autostart === true;
  await Promise.all(
    harnesses
      .filter(starts)
      .map((harness) =>
        harness.mode === "resident"
          ? residents.command("start", harness)
          : server.transactor.transactSoon((tx) => submit(tx, harness, { trigger: "autostart" })),
      ),
  );
  server.tick();
  return harnesses;
}

/** Ends all that serve does for a project. Its history stays. Returns the harnesses that it had. */
export async function projectDown(server: Server, file: string): Promise<Harness[]> {
  const { config, store, transactor, residents } = server;
  const project = config.catalog.projects.find((each) => each.path === file);
  if (!project) throw new UsageError(`serve does not have the project ${file}`);
  await whenUnlocked(() => store.projects.remove(file));
  config.release(project);
  server.reload({ asked: false });
  const isOwn = (run: Run): boolean =>
    run.owner === transactor.host.owner && project.harnesses.some((harness) => harness.name === run.harness);
  await Promise.all([stopRuns(server, (tx) => queue.cancel(tx, isOwn)), residents.untilGone()]);
  return project.harnesses;
}
