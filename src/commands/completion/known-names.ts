import { currentProjectFile, type Locations } from "../../config/locations.ts";
import { configNames } from "../../config/names.ts";
import type { Run } from "../../model/run.ts";
import { awaitingReview } from "../../queue/lookup.ts";
import { Store } from "../../store/store.ts";
import { ifPossible } from "../../text/errors.ts";

/** The names that a verb typed here would accept, found within the time of a keystroke. It never throws. */
export async function knownNames(locations: Locations): Promise<{ harnesses: string[]; profiles: string[] }> {
  const current = currentProjectFile(locations);
  const registered = fromStore(locations, (store) => store.projects.paths());
  const paths = [...new Set([...registered, ...(current ? [current] : [])])];
  const { harnesses, profiles, projects } = await configNames(locations, paths);
  const inProjects = projects.flatMap((names, index) =>
    paths[index] === current ? [...names.map((name) => name.slice(name.indexOf("/") + 1)), ...names] : names,
  );
  const backlogs = fromStore(locations, (store) => store.backlogs.names());
  const isTypable = (name: string): boolean => /^\P{Cc}+$/u.test(name);
  return {
    harnesses: [...harnesses, ...inProjects, ...backlogs].filter(isTypable),
    profiles: profiles.filter(isTypable),
  };
}

/** Of each harness's queued tasks, the first so many are offered. */
const QUEUED_OFFERED = 100;

/** The runs that wait for review; "open tasks" adds their runs, and "runs" the latest too. It never throws. */
export function knownRuns(locations: Locations, kind: "waiting runs" | "open tasks" | "runs"): Run[] {
  return fromStore(locations, (store) => {
    const { runs, tasks } = store;
    const open =
      kind === "waiting runs" ? [] : [...tasks.inState("waiting"), ...tasks.inOrder(undefined, QUEUED_OFFERED)];
    const latest = kind === "runs" ? runs.list({ limit: 200 }).filter((run) => run.hasFolder) : [];
    return [...awaitingReview(store), ...open.map(({ run }) => run), ...latest.slice(0, 20)];
  });
}

function fromStore<T>({ state }: Locations, read: (store: Store) => T[]): T[] {
  // Every other verb says what is wrong with the store; a Tab has nowhere to say it.
  const store = ifPossible(() => Store.peek(state, { asItIs: true }));
  const found = store && ifPossible(() => read(store));
  store?.close();
  return found ?? [];
}
