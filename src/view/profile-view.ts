import type { Profile } from "../config/model.ts";

/** A profile as JSON. */
export interface ProfileView extends Profile {
  active: boolean;
}

export function profileViews(profiles: Profile[], active: Profile | undefined): ProfileView[] {
  return profiles.map((profile) => ({ ...profile, active: profile.name === active?.name }));
}
