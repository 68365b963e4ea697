/** The two ways into the full-screen interface. */

import type { HarnessEdit } from "../config/edit/harness.ts";
import type { Locations } from "../config/locations.ts";
import { App } from "./app.ts";
import { Form } from "./form/form.ts";
import { Home } from "./home.ts";
import { LiveSurvey } from "./live-survey.ts";
import { Branches } from "./review/branches.ts";

export function openDashboard(locations: Locations): Promise<void> {
  const app = new App();
  const live = new LiveSurvey(locations);
  return app.run(new Home({ locations, app, live, branches: new Branches({ locations, app, live }) }));
}

/** Resolves with the harness's name if it was saved. */
export async function openForm(edit: HarnessEdit): Promise<string | undefined> {
  const app = new App();
  let saved: string | undefined;
  await app.run(
    new Form(app, edit, (name) => {
      saved = name;
    }),
  );
  return saved;
}
