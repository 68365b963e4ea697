import { abbreviateHome } from "../platform/paths.ts";
import type { ConfigFile, Harness, MainConfig, OneShot, Project, Settings } from "./model.ts";
import { type Problem, topOf } from "./problem.ts";

/** The main config and some projects, as one set of harnesses. */
export class Catalog {
  readonly main: MainConfig;
  readonly projects: Project[];
  readonly harnesses: Harness[];
  readonly #byName: Map<string, Harness>;

  constructor(main: MainConfig, projects: Project[] = []) {
    this.main = main;
    this.projects = projects.map((project) => unlessNameTaken(project, projects));
    this.harnesses = this.files.flatMap((file) => file.harnesses);
    this.#byName = new Map(this.harnesses.map((harness) => [harness.name, harness]));
  }

  get files(): ConfigFile[] {
    return [this.main, ...this.projects];
  }

  get settings(): Settings {
    return this.main.settings;
  }

  get problems(): Problem[] {
    return this.files.flatMap((file) => file.problems);
  }

  get(name: string): Harness | undefined {
    return this.#byName.get(name);
  }

  oneShot(name: string): OneShot | undefined {
    const harness = this.#byName.get(name);
    return harness?.mode === "oneshot" ? harness : undefined;
  }
}

/** Two projects of one name would share their harnesses' history, so the first keeps it. */
function unlessNameTaken(project: Project, projects: Project[]): Project {
  const first = projects.find((each) => each.name === project.name) ?? project;
  if (first === project) return project;
  const problem: Problem = {
    ...topOf(project.path),
    severity: "error",
    harness: null,
    message: `the project name "${project.name}" is taken by ${abbreviateHome(first.path)}`,
    remedy: "Set another [project] name.",
  };
  const known = project.problems.some((each) => each.message === problem.message);
  return { ...project, harnesses: [], problems: known ? project.problems : [problem, ...project.problems] };
}
