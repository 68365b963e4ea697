import { currentProjectFile, type Locations } from "../../config/locations.ts";
import { type Overview, type ProblemView, problemView, type ServeStatus } from "../../serve/protocol.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import { askServe } from "./control.ts";

/** How things stand, whether or not serve is running. Taking one changes nothing. */
export interface Survey {
  /** Null when serve is not running. */
  status: ServeStatus | null;
  harnesses: HarnessView[];
  /** Errors only. */
  problems: ProblemView[];
  /** The project that the current folder is in, and whether serve has it. */
  project: { name: string; served: boolean } | null;
}

/** Asks serve if it is running, since it may be on an earlier config than the one on disk. Otherwise reads the files. */
export async function survey(locations: Locations): Promise<Survey> {
  const overview = await askServe<Overview>(locations.socket, "GET", "/v1/overview");
  const status = overview?.status ?? null;
  if (overview && !currentProjectFile(locations))
    return { ...overview, problems: overview.status.problems, project: null };

  // Loaded late, so that a verb which serve can answer does not pay for the config's parser and the store.
  const [{ openWorkspace }, { harnessViews }, { backlogHarnesses }] = await Promise.all([
    import("./workspace.ts"),
    import("../../view/harness-view.ts"),
    import("../../queue/backlog.ts"),
  ]);
  const { catalog, project, store } = openWorkspace(locations);
  const served = status?.projects.some((path) => path === project?.path) ?? false;
  const unserved = overview ? (project && !served ? [project] : []) : catalog.files;
  const harnesses = harnessViews(
    [...unserved.flatMap((file) => file.harnesses), ...(overview ? [] : backlogHarnesses(catalog, store))],
    { store, settings: catalog.settings, now: Date.now() },
  );
  const errors = unserved.flatMap((file) => file.problems).filter((problem) => problem.severity === "error");
  store.close();
  return {
    status,
    harnesses: [...(overview?.harnesses ?? []), ...harnesses],
    problems: [...(status?.problems ?? []), ...errors.map(problemView)],
    project: project ? { name: project.name, served } : null,
  };
}

export function isServed({ status, project }: Survey, { name }: HarnessView): boolean {
  return status !== null && !(project?.served === false && name.startsWith(`${project.name}/`));
}
