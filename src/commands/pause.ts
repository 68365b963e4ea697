import type { Catalog } from "../config/catalog.ts";
import type { Locations } from "../config/locations.ts";
import type { OneShot } from "../config/model.ts";
import { backlogHarnesses } from "../queue/backlog.ts";
import { pause, resume } from "../queue/commands.ts";
import type { Transaction } from "../queue/transaction.ts";
import { UsageError } from "../text/errors.ts";
import { type HarnessView, harnessViews } from "../view/harness-view.ts";
import { openWorker } from "./client/engine.ts";
import { pick } from "./client/names.ts";
import { openWorkspace } from "./client/workspace.ts";
import { print, printJson } from "./print/output.ts";
import { refuseOnErrors } from "./print/problems.ts";
import { type Context, EXIT, type Kit, nameOrAll } from "./program/verb.ts";

const WORDS: Record<PauseChange["change"], string> = {
  paused: "paused",
  resumed: "resumed",
  "lifted hold": "its account's hold is lifted",
  retrying: "its queue tries again now",
  none: "was not paused",
};

export function declare({ oneOrAll, act }: Kit): void {
  oneOrAll("pause", "keep a schedule from firing").action(
    act((context, name, options) => change(context, nameOrAll(name, options), "pause")),
  );

  oneOrAll("resume", "lift a pause, or a usage-limit hold").action(
    act((context, name, options) => change(context, nameOrAll(name, options), "resume")),
  );
}

async function change(
  { locations, json }: Context,
  name: string | undefined,
  action: "pause" | "resume",
): Promise<number> {
  const { catalog, project, store } = openWorkspace(locations);
  const known = [...catalog.harnesses, ...backlogHarnesses(catalog, store)];
  // A file that cannot be read at all hides its harnesses, and "all" would then be a lie.
  if (name === undefined || known.length === 0)
    refuseOnErrors(catalog.problems.filter((problem) => problem.harness === null));
  const chosen = name === undefined ? known : [pick(name, known, project?.name)];
  const oneShots = chosen.filter((harness) => harness.mode === "oneshot");
  if (name !== undefined && oneShots.length === 0)
    throw new UsageError(`"${name}" is a resident. Use \`harness stop\` and \`harness start\``);

  const changes = await changePauses(locations, catalog, oneShots, action);
  const line = ({ view, change }: PauseChange): string =>
    `${view.name}: ${WORDS[change]}${change === "paused" && view.state === "running" ? "; the run under way goes on" : ""}`;
  if (json) printJson(changes.map(({ view }) => view));
  else print(changes.map(line));
  return EXIT.ok;
}

interface PauseChange {
  view: HarnessView;
  /** `lifted hold` is what resuming does to a harness that is held and not paused. */
  change: "paused" | "resumed" | "lifted hold" | "retrying" | "none";
}

/** `toggle` lifts a pause or a hold where there is one, and else pauses. */
export async function changePauses(
  locations: Locations,
  catalog: Catalog,
  harnesses: OneShot[],
  action: "pause" | "resume" | "toggle",
): Promise<PauseChange[]> {
  const change = (tx: Transaction, harness: OneShot): PauseChange["change"] => {
    const lifted = action !== "pause" && resume(tx, harness);
    if (lifted) return ({ pause: "resumed", hold: "lifted hold", fault: "retrying" } as const)[lifted];
    if (action === "resume") return "none";
    pause(tx, harness);
    return "paused";
  };
  const { store, transactSoon } = (await openWorker(locations.state, catalog)).transactor;
  try {
    const changes = await transactSoon((tx) => harnesses.map((harness) => change(tx, harness)));
    return harnessViews(harnesses, { store, settings: catalog.settings, now: Date.now() }).map((view, at) => ({
      view,
      change: changes[at] ?? "none",
    }));
  } finally {
    store.close();
  }
}
