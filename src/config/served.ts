/** A project is served as the user last approved it, since an agent or a `git pull` can change its file. */

import { ifPossible } from "../text/errors.ts";
import { readConfigText } from "./document.ts";
import type { Project, Settings } from "./model.ts";
import { reportTo, topOf } from "./problem.ts";
import { loadProject } from "./read/load.ts";

/** Null when it cannot be read, which a load of it explains. */
export function textOnDisk(path: string): string | null {
  return ifPossible(() => readConfigText(path)) ?? null;
}

export const CHANGED = "the project's file has changed, and is served as it was";

/** Loads the `approved` text, or with `fromDisk` the file. Either way it has a warning if the two differ. */
export function loadServed(path: string, approved: string | null, settings: Settings, fromDisk = false): Project {
  const project = loadProject(path, settings, fromDisk ? undefined : new Map([[path, approved ?? ""]]));
  const isChanged = textOnDisk(path) !== approved;
  const { error, warning } = reportTo(project.problems);
  const remedy = "Look the file over, then run `harness up` in its folder; or run `harness down`.";
  if (approved === null && !fromDisk) error(topOf(path), "the file could not be read when it was to be served", remedy);
  else if (isChanged) warning(topOf(path), CHANGED, remedy);
  return { ...project, isChanged };
}
