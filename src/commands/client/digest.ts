import type { Locations } from "../../config/locations.ts";
import { Store } from "../../store/store.ts";
import { DAY } from "../../text/duration.ts";
import { type Digest, digestOf } from "../../view/digest.ts";
import { servedSources } from "./control.ts";
import { refreshReview } from "./refresh-review.ts";
import { type Survey, survey } from "./survey.ts";

/** What has happened since a time, by default a day ago, and the survey of how things stand now. */
export async function takeDigest(locations: Locations, since?: number): Promise<{ summary: Digest; found: Survey }> {
  const store = Store.peek(locations.state);
  await refreshReview(locations, store);
  const found = await survey(locations);
  const { harnesses, status } = found;
  const sources = (status && harnesses.some((view) => view.events) && (await servedSources(locations.socket))) || [];
  const now = Date.now();
  return { summary: digestOf(store, { harnesses, sources, now }, since ?? now - DAY), found };
}
