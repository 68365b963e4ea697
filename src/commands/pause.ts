import type { OneShot } from "../config/model.ts";
import { pause, resume } from "../queue/commands.ts";
import { Store } from "../store/store.ts";
import { UsageError } from "../text/errors.ts";
import { type HarnessView, harnessViews } from "../view/harness-view.ts";
import { pick } from "./client/names.ts";
import { openWorkspace, type Workspace } from "./client/workspace.ts";
import { print, printJson } from "./print/output.ts";
import { refuseOnErrors } from "./print/problems.ts";
import { type Context, EXIT, type Kit, targetOf } from "./program/verb.ts";

const WORDS: Record<PauseChange["change"], string> = {
  paused: "paused",
  resumed: "resumed",
  "lifted hold": "its account's hold is lifted",
  none: "was not paused",
};

export function declare({ oneOrAll, act }: Kit): void {
  oneOrAll("pause", "keep a schedule from firing").action(
    act((context, name, options) => change(context, targetOf(name, options), "pause")),
  );

  oneOrAll("resume", "lift a pause, or a usage-limit hold").action(
    act((context, name, options) => change(context, targetOf(name, options), "resume")),
  );
}

function change({ locations, json }: Context, name: string | undefined, action: "pause" | "resume"): number {
  const workspace = openWorkspace(locations);
  const { catalog, project } = workspace;
  // A file that cannot be read at all hides its harnesses, and "all" would then be a lie.
  if (name === undefined || catalog.harnesses.length === 0)
    refuseOnErrors(catalog.problems.filter((problem) => problem.harness === null));
  const chosen = name === undefined ? catalog.harnesses : [pick(name, catalog.harnesses, project?.name)];
  const oneShots = chosen.filter((harness) => harness.mode === "oneshot");
  if (name !== undefined && oneShots.length === 0)
    throw new UsageError(`"${name}" is a resident. Use \`harness stop\` and \`harness start\``);

  const changes = changePauses(workspace, oneShots, action);
  const line = ({ view, change }: PauseChange): string =>
    `${view.name}: ${WORDS[change]}${change === "paused" && view.state === "running" ? "; the run under way goes on" : ""}`;
  if (json) printJson(changes.map(({ view }) => view));
  else print(changes.map(line));
  return EXIT.ok;
}

interface PauseChange {
  view: HarnessView;
  /** `lifted hold` is what resuming does to a harness that is held and not paused. */
  change: "paused" | "resumed" | "lifted hold" | "none";
}

/** `toggle` lifts a pause or a hold where there is one, and else pauses. */
export function changePauses(
  { store: { folder }, catalog: { settings } }: Workspace,
  harnesses: OneShot[],
  action: "pause" | "resume" | "toggle",
): PauseChange[] {
  // The workspace's store is only in memory where there is none yet.
  const store = Store.open(folder);
  const snapshot = { store, settings, now: Date.now() };
  const change = (harness: OneShot): PauseChange["change"] => {
    const lifted = action !== "pause" && resume(snapshot, harness);
    if (lifted) return lifted === "pause" ? "resumed" : "lifted hold";
    if (action === "resume") return "none";
    pause(snapshot, harness);
    return "paused";
  };
  try {
    const changes = store.transaction(() => harnesses.map(change));
    return harnessViews(harnesses, store, snapshot.now).map((view, index) => ({
      view,
      change: changes[index] ?? "none",
    }));
  } finally {
    store.close();
  }
}
