import { oneLine } from "../text/plain.ts";
import type { ProfileView } from "../view/profile-view.ts";
import { listProfiles, switchProfile } from "./client/profiles.ts";
import { NOT_SERVING } from "./print/caveats.ts";
import { print, printJson, say, warn } from "./print/output.ts";
import { sayProblems } from "./print/problems.ts";
import { finishWithStates } from "./print/state-line.ts";
import { table } from "./print/table.ts";
import { type Context, EXIT } from "./program/context.ts";

export async function profiles({ locations, json }: Context): Promise<number> {
  const { views, isServing, errors } = await listProfiles(locations);
  sayProblems(errors);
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
  if (!isServing) warn(NOT_SERVING);
  return EXIT.ok;
}

export async function useProfile({ locations, json }: Context, profile: string): Promise<number> {
  return finishWithStates(await switchProfile(locations, profile), json);
}
