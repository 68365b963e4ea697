import type { Catalog } from "../../config/catalog.ts";
import { waitAtMost } from "../../platform/wait.ts";
import { runServe } from "../../serve/serve.ts";
import { SECOND } from "../../text/duration.ts";
import { writeInBackground } from "../print/output.ts";
import { refuseOnErrors } from "../print/problems.ts";
import { type Context, EXIT } from "../program/verb.ts";
import { jsonPane, readablePane } from "./pane.ts";

export async function serve(
  { locations, json }: Context,
  { keepRuns = false, keepGoing = false }: { keepRuns?: boolean; keepGoing?: boolean },
): Promise<number> {
  const pane = json ? jsonPane : readablePane(locations);
  const checkConfig = (catalog: Catalog, here: string | undefined): void => {
    if (keepGoing) return;
    // A registered project that is broken is reported, but never keeps the rest from starting.
    const asked = catalog.files.filter((file) => file === catalog.main || file.path === here);
    refuseOnErrors(asked.flatMap((file) => file.problems));
  };

  const flush = await writeInBackground();
  try {
    await runServe({ locations, keepRuns, keepGoing, checkConfig, opened: pane.open, show: pane.show });
  } finally {
    // A pane that is still frozen must not keep serve from ending.
    await waitAtMost(2 * SECOND, flush());
  }
  return EXIT.ok;
}
