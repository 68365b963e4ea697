/** What a user can have serve do, beside reloading and stopping. Each resolves once it has been done. */
import { isAbsolute } from "node:path";
import { Catalog } from "../config/catalog.ts";
import type { Harness, Profile } from "../config/model.ts";
import { headline, isError } from "../config/problem.ts";
import { loadProject } from "../config/read/load.ts";
import { canonical } from "../platform/paths.ts";
import { type Firing, requestStop, submit } from "../queue/start.ts";
import type { Run } from "../store/run.ts";
import { UsageError } from "../text/errors.ts";
import { runsByDefault } from "./residents/policy.ts";
import type { Server } from "./server.ts";

export function trigger(server: Server, harness: Harness, firing: Firing = { trigger: "manual" }): Run {
  if (harness.error !== null) throw new UsageError(`"${harness.name}" cannot run: ${harness.error}`);
  if (harness.mode === "resident") throw new UsageError(`"${harness.name}" is a resident. Use \`harness start\``);
  const run = server.supervisor.transact((ledger) => submit(ledger, harness, firing));
  server.tick();
  return server.store.runs.current(run) ?? run;
}

/** On a one-shot, to start is to trigger it and to stop is to cancel its run. */
export async function command(server: Server, action: "start" | "stop" | "restart", harness: Harness): Promise<void> {
  if (harness.mode === "resident") return server.residence.command(action, harness);
  if (action !== "start") await cancel(server, () => server.store.runs.activeOf(harness.name));
  if (action !== "stop") trigger(server, harness);
}

/** Waits for serve's own runs only. Another process's run ends when that process sees the request. */
async function cancel({ supervisor }: Server, active: () => Run[]): Promise<void> {
  const request = (): Run[] =>
    supervisor.transact((ledger) => {
      const runs = active();
      for (const run of runs) requestStop(ledger, run, "operator");
      return runs;
    });
  await Promise.all(request().map((run) => supervisor.ended(run.id)));
  // A run that failed just before the request reached it leaves a retry.
  request();
}

/** Returns the members of this profile and of the one that it replaces. */
export async function useProfile(server: Server, profile: Profile): Promise<Harness[]> {
  const { catalog } = server.config;
  const harnessesOf = (names: string[]): Harness[] => names.flatMap((name) => catalog.get(name) ?? []);
  const members = harnessesOf(profile.harnesses).filter((harness) => harness.error === null);
  const others = harnessesOf(server.residence.profile?.harnesses ?? []).filter(
    (harness) => harness.error === null && !members.includes(harness),
  );
  server.residence.choose(profile);
  // The old set goes first, since the new one may need its ports and folders.
  await Promise.all(others.map((harness) => command(server, "stop", harness)));
  await Promise.all(members.map((harness) => command(server, "start", harness)));
  return [...members, ...others];
}

/** Registers a project, unless it has an error, and starts what it enables. Returns its harnesses. */
export async function projectUp(server: Server, file: string): Promise<Harness[]> {
  if (!isAbsolute(file)) throw new UsageError(`the path of a project's file must be absolute: ${file}`);
  const { config, store, residence } = server;
  if (canonical(file) === canonical(config.catalog.main.path)) throw new UsageError(`${file} is the main config`);
  const others = config.catalog.projects.filter((project) => project.path !== file);
  const tried = new Catalog(config.catalog.main, [...others, loadProject(file, config.settings)]);
  const error = tried.projects.at(-1)?.problems.find(isError);
  if (error) throw new UsageError(headline(error));

  const isNew = others.length === config.catalog.projects.length;
  store.projects.add(file);
  server.reload({ asked: false });
  const harnesses = config.catalog.projects.find((project) => project.path === file)?.harnesses ?? [];
  const starts = (harness: Harness): boolean =>
    harness.mode === "resident" ? runsByDefault(harness, undefined) : isNew && harness.autostart === true;
  await Promise.all(
    harnesses
      .filter(starts)
      .map((harness) =>
        harness.mode === "resident"
          ? residence.command("start", harness)
          : trigger(server, harness, { trigger: "autostart" }),
      ),
  );
  return harnesses;
}

/** Ends all that serve does for a project. Its history stays. Returns the harnesses that it had. */
export async function projectDown(server: Server, file: string): Promise<Harness[]> {
  const { config, store, supervisor, residence } = server;
  const project = config.catalog.projects.find((each) => each.path === file);
  if (!project) throw new UsageError(`serve does not have the project ${file}`);
  store.projects.remove(file);
  config.release(project);
  server.reload({ asked: false });
  const owned = (): Run[] =>
    project.harnesses
      .flatMap((harness) => store.runs.activeOf(harness.name))
      .filter((run) => run.owner === supervisor.host.owner);
  await Promise.all([cancel(server, owned), residence.seenOff()]);
  return project.harnesses;
}
