import { Catalog } from "../config/catalog.ts";
import { loadMain, loadProject } from "../config/load.ts";
import type { Locations } from "../config/locations.ts";
import type { ConfigFile, OneShot, Settings } from "../config/model.ts";
import { isError, type Problem } from "../config/problem.ts";
import type { Definitions } from "../run/supervisor.ts";

/** The config that serve runs on: for each file, the last version that loaded. */
export class LiveConfig implements Definitions {
  /** What is in force. */
  catalog: Catalog;
  /** What is on disk, as of the last load. */
  latest: Catalog;
  readonly #locations: Locations;
  readonly #projectPaths: () => string[];
  readonly #keepGoing: boolean;

  constructor(locations: Locations, projectPaths: () => string[], keepGoing: boolean) {
    this.#locations = locations;
    this.#projectPaths = projectPaths;
    this.#keepGoing = keepGoing;
    this.latest = this.#load();
    const projects = this.latest.projects.map((project) => this.#inForce(project, { ...project, harnesses: [] }));
    this.catalog = new Catalog(this.latest.main, projects);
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

  reload(): void {
    const previous = this.catalog;
    this.latest = this.#load();
    const projects = this.latest.projects.map((project) =>
      this.#inForce(
        project,
        previous.projects.find((each) => each.path === project.path) ?? { ...project, harnesses: [] },
      ),
    );
    this.catalog = new Catalog(this.#inForce(this.latest.main, previous.main), projects);
  }

  #load(): Catalog {
    const main = loadMain(this.#locations);
    return new Catalog(
      main,
      this.#projectPaths().map((path) => loadProject(path, main.settings)),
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
