import { currentProjectFile, type Locations } from "../config/locations.ts";
import { skimMain, skimProject } from "../config/read/skim.ts";
import { Store } from "../store/store.ts";

/** The names that a verb typed here would accept, found within the time of a keystroke. It never throws. */
export function knownNames(locations: Locations): { harnesses: string[]; profiles: string[] } {
  const { harnesses, profiles } = skimMain(locations.config);
  const current = currentProjectFile(locations);
  const inProjects = [...new Set([...registeredProjects(locations), ...(current ? [current] : [])])].flatMap((path) => {
    const project = skimProject(path);
    return [
      ...(path === current ? project.harnesses : []),
      ...project.harnesses.map((key) => `${project.name}/${key}`),
    ];
  });
  const isTypable = (name: string): boolean => /^\P{Cc}+$/u.test(name);
  return { harnesses: [...harnesses, ...inProjects].filter(isTypable), profiles: profiles.filter(isTypable) };
}

function registeredProjects({ state }: Locations): string[] {
  try {
    const store = Store.peek(state, { asItIs: true });
    const paths = store.projects.paths();
    store.close();
    return paths;
  } catch {
    // Every other verb says what is wrong with the store; a Tab has nowhere to say it.
    return [];
  }
}
