import type { Locations } from "../../config/locations.ts";
import { isError, type Problem } from "../../config/problem.ts";
import { activeProfile } from "../../residents/policy.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import { type ProfileView, profileViews } from "../../view/profile-view.ts";
import { askServe, tellServe } from "./control.ts";

export interface ProfileList {
  views: ProfileView[];
  isServing: boolean;
  /** Those of the main config, when that had to be read because serve is not running. */
  errors: Problem[];
}

export async function listProfiles(locations: Locations): Promise<ProfileList> {
  const served = await askServe<ProfileView[]>(locations.socket, "GET", "/v1/profiles");
  if (served) return { views: served, isServing: true, errors: [] };

  const { catalog, store } = (await import("./workspace.ts")).openWorkspace(locations);
  const { profiles, problems } = catalog.main;
  const views = profileViews(profiles, activeProfile(profiles, store.residents.chosenProfile()));
  return { views, isServing: false, errors: problems.filter(isError) };
}

/** Returns how the harnesses that serve started or stopped now stand. */
export function switchProfile({ socket }: Locations, profile: string): Promise<HarnessView[]> {
  return tellServe(socket, `/v1/profiles/${encodeURIComponent(profile)}/use`);
}
