/** The names in a config, cached in the state folder, since a load is too slow for every Tab. */
import { join } from "node:path";
import { fingerprintOf, readJson, statOf, writeAtomically } from "../platform/files.ts";
import { SECOND } from "../text/duration.ts";
import { ifPossible } from "../text/errors.ts";
import type { Locations } from "./locations.ts";

export interface ConfigNames {
  harnesses: string[];
  profiles: string[];
  /** The harnesses of each project that was asked for, as `project/name`. */
  projects: string[][];
}

interface Cached {
  /** The main config's path, then each project's. */
  files: string[];
  /** All that the load read. */
  sources: string[];
  fingerprint: string;
  names: ConfigNames;
}

export async function configNames(locations: Locations, projectPaths: string[]): Promise<ConfigNames> {
  const path = join(locations.state, "names.json");
  const files = [locations.config, ...projectPaths];
  const cached = readJson<Partial<Cached>>(path);
  const isOfFiles = JSON.stringify(cached?.files) === JSON.stringify(files);
  if (isOfFiles && cached?.names && cached.fingerprint === fingerprintOf(cached.sources ?? [])) return cached.names;

  // Importing the TOML parser would take longer than the rest of a Tab.
  const { loadMain, loadProject } = await import("./read/load.ts");
  const loadedAt = Date.now();
  const main = loadMain(locations);
  const projects = projectPaths.map((project) => loadProject(project, main.settings));
  const names = {
    harnesses: main.harnesses.map(({ name }) => name),
    profiles: main.profiles.map(({ name }) => name),
    projects: projects.map(({ harnesses }) => harnesses.map(({ name }) => name)),
  };
  const sources = [main, ...projects].flatMap((file) => file.sources);
  const fingerprint = fingerprintOf(sources);
  // A save during the load may not have been read, and Deno gives `ctime` in whole seconds.
  const isSettled = sources.every((source) => (statOf(source)?.ctimeMs ?? 0) < loadedAt - SECOND);
  // With no state folder to write to, each Tab loads the config.
  if (isSettled)
    ifPossible(() => writeAtomically(path, JSON.stringify({ files, sources, fingerprint, names } satisfies Cached)));
  return names;
}
