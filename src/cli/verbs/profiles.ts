import { askServe, tellServe } from "../../client/control.ts";
import type { Locations } from "../../config/locations.ts";
import { activeProfile } from "../../serve/residents/policy.ts";
import { oneLine } from "../../text/plain.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import { type ProfileView, profileViews } from "../../view/profile-view.ts";
import { NOT_SERVING } from "../caveats.ts";
import { type Context, EXIT } from "../context.ts";
import { print, printJson, say, warn } from "../output.ts";
import { sayProblems } from "../problems.ts";
import { finishWithStates } from "../state-line.ts";
import { table } from "../table.ts";

export async function profiles({ locations, json }: Context): Promise<number> {
  const served = await askServe<ProfileView[]>(locations.socket, "GET", "/v1/profiles");
  const views = served ?? (await fromDisk(locations));
  if (json) printJson(views);
  else if (views.length === 0) say("There are no profiles. A [profile.NAME] table declares one.");
  else {
    const marks = (view: ProfileView): string =>
      [view.active && "active", view.autostart && "autostart"].filter(Boolean).join(", ");
    print(
      table<ProfileView>(
        [
          { title: "NAME", least: 14, cell: (view) => oneLine(view.name) },
          { title: "STATE", cell: (view) => ({ text: marks(view), tone: view.active ? "cyan" : null }) },
          { title: "HARNESSES", least: 20, cell: (view) => view.harnesses.join(", ") },
          { title: "DESCRIPTION", least: 11, cell: (view) => oneLine(view.description ?? "") },
        ],
        views,
      ),
    );
  }
  if (!served) warn(NOT_SERVING);
  return EXIT.ok;
}

async function fromDisk(locations: Locations): Promise<ProfileView[]> {
  const { catalog, store } = (await import("../../client/workspace.ts")).openWorkspace(locations);
  const { profiles, problems } = catalog.main;
  sayProblems(problems.filter((problem) => problem.severity === "error"));
  return profileViews(profiles, activeProfile(profiles, store.residents.chosenProfile()));
}

export async function useProfile({ locations, json }: Context, profile: string): Promise<number> {
  const route = `/v1/profiles/${encodeURIComponent(profile)}/use`;
  return finishWithStates(await tellServe<HarnessView[]>(locations.socket, route), json);
}
