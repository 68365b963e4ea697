import type { Locations } from "../../config/locations.ts";
import { activeProfile, wishFor } from "../../residents/policy.ts";
import { Store } from "../../store/store.ts";
import { type HarnessView, harnessViews } from "../../view/harness-view.ts";
import { askServe, harnessRoute, tellServe } from "./control.ts";
import type { Workspace } from "./workspace.ts";

/** Stops the resident of that name, if there is one, or else all. With serve down, it keeps the next serve from starting them. */
export async function stopResidents(
  { socket }: Locations,
  { catalog, store }: Workspace,
  name: string | undefined,
): Promise<HarnessView[]> {
  const isChosen = (harness: { name: string }): boolean => name === undefined || harness.name === name;
  // A one-shot's run can be cancelled even while serve hangs.
  if (name !== undefined && catalog.oneShot(name) && !store.residents.names().includes(name)) return [];

  const served = await askServe<HarnessView[]>(socket, "GET", "/v1/harnesses");
  if (served) {
    const chosen = served.filter((view) => view.mode === "resident" && view.error === null && isChosen(view));
    return Promise.all(chosen.map((view) => tellServe<HarnessView>(socket, `${harnessRoute(view.name)}/stop`)));
  }
  const residents = catalog.harnesses.filter((harness) => harness.mode === "resident").filter(isChosen);
  const profile = activeProfile(catalog.main.profiles, store.residents.chosenProfile());
  // The workspace's store is only in memory where there is none yet.
  const lasting = residents.length > 0 ? Store.open(store.folder) : store;
  for (const resident of residents)
    lasting.residents.update(resident.name, { wish: wishFor("stop", resident, profile), state: "stopped" });
  return harnessViews(residents, lasting, Date.now());
}
