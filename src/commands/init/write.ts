/** Puts a starter on disk. A config that exists is the user's own, and is never written to. */
import { lstatSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Locations } from "../../config/locations.ts";
import { loadMain } from "../../config/read/load.ts";
import { makePrivateFolder, PRIVATE_FILE } from "../../platform/files.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { ifPossible, UserError } from "../../text/errors.ts";
import type { Starter } from "./starter.ts";

interface Written {
  files: string[];
  /** The job, where the user has to add it to the config. */
  toml: string | null;
}

const exists = (path: string): boolean => Boolean(lstatSync(path, { throwIfNoEntry: false }));

/** The job becomes the config where there is none, or else a drop-in where there is a `harness_d`. */
export function writeStarter(locations: Locations, { harness, toml, prompt }: Starter): Written {
  const { harnesses, dropInFolder } = loadMain(locations);
  const taken = harnesses.find(({ name }) => toml.includes(`[harness.${name}]`));
  if (taken)
    throw new UserError(
      `the harness "${taken.name}" already exists, so nothing was written. --template names another starter`,
    );

  const jobPath = exists(locations.config) ? dropInFolder && join(dropInFolder, `${harness}.toml`) : locations.config;
  const promptFile = { path: join(dirname(jobPath ?? locations.config), prompt.path), text: prompt.text };
  const files = jobPath ? [promptFile, { path: jobPath, text: toml }] : [promptFile];
  writeNewFiles(files);
  return { files: files.map(({ path }) => path).reverse(), toml: jobPath ? null : toml };
}

/** Writes none of them if any exists with another text. A running serve reads a job at once, so its prompt must come first. */
function writeNewFiles(files: { path: string; text: string }[]): void {
  const needed = files.filter(({ path, text }) => ifPossible(() => readFileSync(path, "utf8")) !== text);
  const taken = needed.find(({ path }) => exists(path));
  if (taken) {
    throw new UserError(
      `${abbreviateHome(taken.path)} already exists, so nothing was written. --config names another place to start`,
    );
  }
  for (const { path, text } of needed) {
    makePrivateFolder(dirname(path));
    writeFileSync(path, text, { flag: "wx", mode: PRIVATE_FILE });
  }
}
