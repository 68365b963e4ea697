import type { Locations } from "../config/locations.ts";
import { Store } from "../store/store.ts";
import { DAY } from "../text/duration.ts";
import { type Digest, digestOf } from "../view/digest.ts";
import { refreshReview } from "./refresh-review.ts";
import { type Survey, survey } from "./survey.ts";

/** What has happened since a time, by default a day ago, and the survey of how things stand now. */
export async function takeDigest(locations: Locations, since?: number): Promise<{ summary: Digest; found: Survey }> {
  const store = Store.peek(locations.state);
  await refreshReview(locations, store);
  const found = await survey(locations);
  const now = Date.now();
  return { summary: digestOf(store, found.harnesses, since ?? now - DAY, now), found };
}
