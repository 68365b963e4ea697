import { advice } from "../../alerts/raise.ts";
import { openWorkspace, readCatalog } from "../../commands/client/workspace.ts";
import { projectOf } from "../../config/chains.ts";
import type { Remark } from "../../config/edit/harness.ts";
import type { Locations } from "../../config/locations.ts";
import type { Harness } from "../../config/model.ts";
import { followersOf } from "../../queue/events.ts";
import { harnessViews } from "../../view/harness-view.ts";

/** The errors and warnings for renaming a harness now. The store knows it by name, so its records stay behind. */
export function remarksOnRenaming(locations: Locations, harness: Harness): Remark[] {
  const { store, catalog } = openWorkspace(locations);
  const [view] = harnessViews([harness], { store, settings: catalog.settings, now: Date.now() });
  const hasBranches = store.runs.waiting().some((run) => run.harness === harness.name);
  store.close();

  const remark = (severity: Remark["severity"], message: string, remedy: string): Remark[] => [
    { severity, key: "name", message, remedy },
  ];
  if (view?.active_run || view?.state === "running" || view?.state === "restarting")
    return remark("error", "it cannot be renamed while it runs", "Stop it, or wait for it to end.");
  if (view?.events?.waiting || view?.events?.later[0]) {
    const stop = advice("stop", "--queued", harness.name);
    return remark(
      "error",
      "it cannot be renamed while runs of it wait",
      `Let them run, or cancel them with \`${stop}\`.`,
    );
  }
  const [stranded] = followersInOtherProjects(locations, harness.name);
  if (stranded)
    return remark(
      "error",
      `"${stranded.name}" runs after it, in another project`,
      "Take it out of that one's after first.",
    );
  const command = advice(harness.mode === "resident" ? "logs" : "runs", harness.name);
  const consequences = [
    harness.mode === "oneshot" && "Its caps count from zero.",
    harness.mode === "resident" && harness.enabled && "It is enabled, so serve starts it under the new one.",
    view?.state === "paused" && "It is no longer paused.",
    view?.memory_dir && "Its memory starts empty.",
    hasBranches && "Its waiting branches can still be accepted or rejected, but not replied to.",
  ];
  return remark("warning", `its history stays under the old name (${command})`, consequences.filter(Boolean).join(" "));
}

/** A rename edits no project's file but the harness's own. Only a project's harness can be named from one. */
function followersInOtherProjects(locations: Locations, name: string): Harness[] {
  const project = projectOf(name);
  if (project === undefined) return [];
  return followersOf(readCatalog(locations).harnesses, name).filter(
    (follower) => (projectOf(follower.name) ?? project) !== project,
  );
}
