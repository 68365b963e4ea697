/**
 * Only what exists can be made read-only, so a frozen path that is missing gets an empty stand-in. Removing one lifts its
 * protection in every sandbox, so the wrappers keep a list together, and a placeholder goes with the last that needs it.
 */

import { existsSync, mkdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { makePrivateFolder, readJson, statOf, writeAtomically } from "../../platform/files.ts";
import { takeTurn } from "../../platform/lock.ts";
import { isWithin } from "../../platform/paths.ts";
import { livenessOf, type ProcessId, thisProcess } from "../../platform/process-table.ts";
import { ifPossible } from "../../text/errors.ts";

interface List {
  /** In the order in which they were made. A folder ends in a slash. */
  made: string[];
  users: { wrapper: ProcessId; frozen: string[] }[];
}

/** A CLI refuses to start on an empty JSON file. */
const placeholderText = (path: string): string => (/\.jsonc?$/.test(path) ? "{}\n" : "");
const listIn = (stateFolder: string): string => join(stateFolder, "placeholders.json");

/** Makes each of these paths exist, for as long as this process needs it to. */
export async function makePlaceholders(stateFolder: string, frozen: string[]): Promise<void> {
  if (frozen.length === 0) return;
  makePrivateFolder(stateFolder);
  await edit(stateFolder, ({ made, users }) => {
    const make = (path: string): void => {
      if (existsSync(resolve(path))) return;
      make(`${dirname(path)}/`);
      if (path.endsWith("/")) mkdirSync(path);
      else writeFileSync(path, placeholderText(path), { flag: "wx" });
      made.push(path);
    };
    users.push({ wrapper: thisProcess(), frozen });
    for (const path of frozen) make(path);
  });
}

/** Removes the placeholders that no other living process needs, a killed wrapper's too. */
export async function removePlaceholders(stateFolder: string): Promise<void> {
  if (!statOf(listIn(stateFolder))) return;
  await edit(stateFolder, (list) => {
    list.users = list.users.filter(({ wrapper }) => wrapper.pid !== process.pid && livenessOf(wrapper) !== "dead");
    const isNeeded = (path: string): boolean =>
      list.users.some(({ frozen }) => frozen.some((each) => isWithin(each, path)));
    for (const path of list.made.toReversed()) if (!isNeeded(path)) ifPossible(() => removeIfUnused(path));
    list.made = list.made.filter(isNeeded);
  });
}

function edit(stateFolder: string, change: (list: List) => void): Promise<void> {
  const path = listIn(stateFolder);
  return takeTurn(`${path}.lock`, async () => {
    const list = readJson<List>(path) ?? { made: [], users: [] };
    try {
      change(list);
    } finally {
      if (list.users.length > 0) writeAtomically(path, JSON.stringify(list));
      else rmSync(path, { force: true });
    }
  });
}

/** Throws when the user has put something in the folder, or removed it. */
function removeIfUnused(path: string): void {
  if (path.endsWith("/")) rmdirSync(path);
  else if (statOf(path)?.isFile() && readFileSync(path, "utf8") === placeholderText(path)) rmSync(path);
}
