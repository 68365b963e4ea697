import { statOf } from "../platform/files.ts";
import { Catalog } from "./catalog.ts";
import type { Locations } from "./locations.ts";
import type { ConfigFile, OneShot, Project, Settings } from "./model.ts";
import { isError, type Problem } from "./problem.ts";
import { loadMain } from "./read/load.ts";
import { loadServed } from "./served.ts";

/** The config that serve runs on: for each file, the last version that loaded. */
export class LiveConfig {
  /** What is in force. */
  catalog: Catalog;
  /** The main config on disk and the projects as approved, as of the last load. */
  latest: Catalog;
  readonly #locations: Locations;
  readonly #served: () => Iterable<[path: string, text: string | null]>;
  readonly #keepGoing: boolean;
  /** The name of the project that was last taken down. */
  #released: string | undefined;

  constructor(locations: Locations, served: () => Iterable<[string, string | null]>, keepGoing: boolean) {
    this.#locations = locations;
    this.#served = served;
    this.#keepGoing = keepGoing;
    this.latest = this.#load();
    this.catalog = new Catalog(this.latest.main, this.#projectsInForce([]));
  }

  get settings(): Settings {
    return this.catalog.settings;
  }

  get problems(): Problem[] {
    return this.latest.problems;
  }

  oneShot(name: string): OneShot | undefined {
    return this.catalog.oneShot(name);
  }

  /** While its file is broken, a harness that is not in force may only be waiting for that to be mended. */
  mayReturn(name: string): boolean {
    const [project, own] = name.split("/");
    if (this.catalog.get(name)?.error === null || (own !== undefined && project === this.#released)) return false;
    // A broken project may not even have a readable name.
    const files = own === undefined ? [this.latest.main] : this.latest.projects;
    return files.some((file) => file.problems.some(isError));
  }

  /** Whether a file that serve has, and that is there and sound, no longer declares a one-shot of this name. */
  isRemoved(name: string, { fromEmptyFile }: { fromEmptyFile: boolean }): boolean {
    const { main, projects } = this.latest;
    const file = name.includes("/") ? projects.find((project) => name.startsWith(`${project.name}/`)) : main;
    if (!file || (file.harnesses.length === 0 && !fromEmptyFile)) return false;
    return !this.latest.oneShot(name) && !file.problems.some(isError) && statOf(file.path) !== undefined;
  }

  /** Notes that a project was taken down, so that `mayReturn` is false for its harnesses. */
  release(project: Project): void {
    this.#released = project.name;
  }

  reload(): void {
    const previous = this.catalog;
    this.latest = this.#load();
    this.catalog = new Catalog(
      this.#inForce(this.latest.main, previous.main),
      this.#projectsInForce(previous.projects),
    );
  }

  #projectsInForce(previous: Project[]): Project[] {
    return this.latest.projects.map((project) => {
      const earlier = previous.find(({ path }) => path === project.path);
      return this.#inForce(project, earlier ?? { ...project, harnesses: [], tasks: null });
    });
  }

  #load(): Catalog {
    const main = loadMain(this.#locations);
    return new Catalog(
      main,
      [...this.#served()].map(([path, text]) => loadServed(path, text, main.settings)),
    );
  }

  /** A file with errors leaves the last good one in force. With `--keep-going`, its sound harnesses are taken all the same. */
  #inForce<File extends ConfigFile>(loaded: File, previous: File): File {
    const errors = loaded.problems.filter(isError);
    if (errors.length === 0) return loaded;
    if (!this.#keepGoing) return previous;

    const lastGood = new Map(
      previous.harnesses.filter((harness) => harness.error === null).map((harness) => [harness.name, harness]),
    );
    const harnesses = loaded.harnesses.map((harness) =>
      harness.error === null ? harness : (lastGood.get(harness.name) ?? harness),
    );
    if (errors.every((error) => error.harness !== null)) return { ...loaded, harnesses };
    // After a fault outside any harness, what seems to be gone may only be unreadable, and so may the settings.
    for (const harness of harnesses) lastGood.delete(harness.name);
    return { ...previous, harnesses: [...harnesses, ...lastGood.values()] };
  }
}
