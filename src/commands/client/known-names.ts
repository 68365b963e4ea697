import { currentProjectFile, type Locations } from "../../config/locations.ts";
import { skimMain, skimProject } from "../../config/read/skim.ts";
import type { Run } from "../../model/run.ts";
import { Store } from "../../store/store.ts";

/** The names that a verb typed here would accept, found within the time of a keystroke. It never throws. */
export function knownNames(locations: Locations): { harnesses: string[]; profiles: string[] } {
  const { harnesses, profiles } = skimMain(locations.config);
  const current = currentProjectFile(locations);
  const registered = fromStore(locations, (store) => store.projects.paths());
  const inProjects = [...new Set([...registered, ...(current ? [current] : [])])].flatMap((path) => {
    const project = skimProject(path);
    return [
      ...(path === current ? project.harnesses : []),
      ...project.harnesses.map((key) => `${project.name}/${key}`),
    ];
  });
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
