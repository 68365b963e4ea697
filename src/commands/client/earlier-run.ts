import type { Locations } from "../../config/locations.ts";
import type { OneShot } from "../../config/model.ts";
import { harnessOfRun } from "../../queue/replies.ts";
import { refreshReview } from "./refresh-review.ts";
import type { Workspace } from "./workspace.ts";

/** The harness that made a run, once the store knows whether that run's branch still waits. */
export async function prepareToFollow(
  locations: Locations,
  { store, catalog }: Workspace,
  id: number,
): Promise<OneShot> {
  const harness = harnessOfRun(store, id, (name) => catalog.oneShot(name));
  await refreshReview(locations, store, { harness: harness.name });
  return harness;
}
