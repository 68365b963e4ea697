import { currentProjectFile, type Locations } from "../../config/locations.ts";
import { configNames } from "../../config/names.ts";
import type { Run } from "../../model/run.ts";
import { Store } from "../../store/store.ts";

/** The names that a verb typed here would accept, found within the time of a keystroke. It never throws. */
export async function knownNames(locations: Locations): Promise<{ harnesses: string[]; profiles: string[] }> {
  const current = currentProjectFile(locations);
  const registered = fromStore(locations, (store) => store.projects.paths());
  const paths = [...new Set([...registered, ...(current ? [current] : [])])];
  const { harnesses, profiles, projects } = await configNames(locations, paths);
  const inProjects = projects.flatMap((names, index) =>
    paths[index] === current ? [...names.map((name) => name.slice(name.indexOf("/") + 1)), ...names] : names,
  );
  const isTypable = (name: string): boolean => /^\P{Cc}+$/u.test(name);
  return { harnesses: [...harnesses, ...inProjects].filter(isTypable), profiles: profiles.filter(isTypable) };
}

/** The runs that wait for review and, unless `onlyWaiting`, the latest that began. It starts no git, and never throws. */
export function knownRuns(locations: Locations, { onlyWaiting }: { onlyWaiting: boolean }): Run[] {
  return fromStore(locations, ({ runs }) => {
    const latest = onlyWaiting ? [] : runs.list({ limit: 200 }).filter((run) => run.hasFolder);
    return [...runs.waiting(), ...latest.slice(0, 20)];
  });
}

function fromStore<T>({ state }: Locations, read: (store: Store) => T[]): T[] {
  try {
    const store = Store.peek(state, { asItIs: true });
    const found = read(store);
    store.close();
    return found;
  } catch {
    // Every other verb says what is wrong with the store; a Tab has nowhere to say it.
    return [];
  }
}
