import { HarnessEdit } from "../config/edit/harness.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { UsageError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { pick } from "./client/names.ts";
import { openWorkspace, readCatalog } from "./client/workspace.ts";
import { printJson, say, warn } from "./print/output.ts";
import { changeWaits, refuseOnErrors } from "./print/problems.ts";
import { type Context, EXIT, hasScreen, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("edit", "change a harness in a form or, with no name, add one", "nightly", "")
    .argument("[name]", "a harness")
    .action(act(edit));
}

async function edit({ locations, json, loadScreens }: Context, name: string | undefined): Promise<number> {
  const { catalog, project } = openWorkspace(locations, undefined, "all");
  // If the file does not parse, say that, rather than that there is no such harness.
  if (catalog.harnesses.length === 0 && name !== undefined) refuseOnErrors(catalog.problems);
  const target =
    name === undefined
      ? HarnessEdit.ofNew(locations)
      : HarnessEdit.of(locations, pick(name, catalog.harnesses, project?.name));
  const file = oneLine(abbreviateHome(target.file));
  if (!hasScreen()) throw new UsageError(`the form needs a terminal. Without one, edit ${file}`);

  const saved = await (await loadScreens()).openForm(target);
  if (json) printJson({ saved: saved ?? null, file: target.file });
  else if (saved === undefined) say("Nothing was changed.");
  else say(`Saved "${oneLine(saved)}" in ${file}.${target.isWatched ? "" : " `harness reload` applies it."}`);
  if (readCatalog(locations).projects.some(({ path, isChanged }) => isChanged && path === target.file))
    warn(changeWaits(target.file));
  return EXIT.ok;
}
