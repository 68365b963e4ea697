import type { Locations } from "../config/locations.ts";
import { isError } from "../config/problem.ts";
import { activeProfile } from "../residents/policy.ts";
import { oneLine } from "../text/plain.ts";
import { type ProfileView, profileViews } from "../view/profile-view.ts";
import { askServe, tellServe } from "./client/control.ts";
import { print, printJson, say, warn } from "./print/output.ts";
import { NOT_SERVING, sayProblems } from "./print/problems.ts";
import { finishWithStates } from "./print/run-result.ts";
import { table } from "./print/table.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("profiles", "the named sets of harnesses, and which is active", "").action(act(profiles));

  verb("use-profile", "start a profile's harnesses, and stop the last one's others", "work")
    .argument("<profile>", "a profile")
    .action(act(useProfile));
}

async function profiles({ locations, json }: Context): Promise<number> {
  const served = await askServe<ProfileView[]>(locations.socket, "GET", "/v1/profiles");
  const views = served ?? (await unservedProfiles(locations));
  if (json) printJson(views);
  else if (views.length === 0) say("There are no profiles. A [profile.NAME] table declares one.");
  else {
    const marks = (view: ProfileView): string =>
      [view.active && "active", view.autostart && "autostart"].filter(Boolean).join(", ");
    print(
      table<ProfileView>(
        [
          { title: "NAME", minWidth: 14, cell: (view) => oneLine(view.name) },
          { title: "STATE", cell: (view) => ({ text: marks(view), tone: view.active ? "cyan" : null }) },
          { title: "HARNESSES", minWidth: 20, cell: (view) => view.harnesses.join(", ") },
          { title: "DESCRIPTION", minWidth: 11, cell: (view) => oneLine(view.description ?? "") },
        ],
        views,
      ),
    );
  }
  if (!served) warn(NOT_SERVING);
  return EXIT.ok;
}

async function useProfile({ locations, json }: Context, profile: string): Promise<number> {
  const route = `/v1/profiles/${encodeURIComponent(profile)}/use`;
  return finishWithStates(await tellServe(locations.socket, route), json);
}

/** As the config on disk has them, when there is no serve to ask. */
async function unservedProfiles(locations: Locations): Promise<ProfileView[]> {
  const { catalog, store } = (await import("./client/workspace.ts")).openWorkspace(locations);
  const { profiles, problems } = catalog.main;
  sayProblems(problems.filter(isError));
  return profileViews(profiles, activeProfile(profiles, store.residents.chosenProfile()));
}
