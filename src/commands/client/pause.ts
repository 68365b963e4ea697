/** Pausing works on the store alone, so it needs no serve, and holds for one that starts later. */
import type { OneShot } from "../../config/model.ts";
import { pause, resume } from "../../queue/commands.ts";
import { Store } from "../../store/store.ts";
import { type HarnessView, harnessViews } from "../../view/harness-view.ts";
import type { Workspace } from "./workspace.ts";

export interface PauseChange {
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
