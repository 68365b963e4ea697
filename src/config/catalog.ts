import { inputOf } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { chainProblems, followersIn, projectOf, withProblems } from "./chains.ts";
import type { ConfigFile, Harness, MainConfig, OneShot, Project, Settings } from "./model.ts";
import { isError, type Problem, reportTo, topOf } from "./problem.ts";
import { readAdded } from "./read/tasks.ts";

/** The main config and some projects, as one set of harnesses. */
export class Catalog {
  readonly main: MainConfig;
  readonly projects: Project[];
  readonly harnesses: Harness[];
  readonly #byName: Map<string, Harness>;

  constructor(main: MainConfig, projects: Project[] = []) {
    const named = projects.map((project) => unlessNameTaken(project, projects));
    const problems = problemsAcross(main, named);
    this.main = problems.length === 0 ? main : withProblems(main, problems);
    this.projects = problems.length === 0 ? named : named.map((project) => withProblems(project, problems));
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

  /** The harness of a run's task: the one of its name, or the one that the task was added with. It may have an error. */
  harnessFor(run: Pick<Run, "harness" | "input">): OneShot | undefined {
    const { added } = inputOf(run);
    if (!added) return this.oneShot(run.harness);
    const table = this.files.find(({ path }) => path === added.file)?.tasks;
    return readAdded(run.harness, added, { settings: this.settings, table });
  }
}

/** What is wrong with each `after` that names a harness of another file, which no one file's load can know. */
function problemsAcross(main: MainConfig, projects: Project[]): Problem[] {
  const files = [main, ...projects].filter((file) => file.afterPlaces.size > 0);
  const followers = files.flatMap(followersIn).filter(({ harness }) => harness.error === null);
  const crossing = followers.flatMap(({ harness, place }) =>
    harness.after
      .filter((name) => projectOf(name) !== projectOf(harness.name))
      .map((name) => ({ harness, place, name })),
  );
  if (crossing.length === 0) return [];

  const known = new Map(projects.flatMap((project) => project.harnesses).map((harness) => [harness.name, harness]));
  const loaded = new Set(projects.map((project) => project.name));
  // What a broken file seems to lack may only be unreadable.
  const sound = new Set(projects.filter(({ problems }) => !problems.some(isError)).map((project) => project.name));
  const problems = chainProblems(followers, known, (name) => known.has(name) || sound.has(projectOf(name) ?? ""));
  for (const { harness, place, name } of crossing.filter(({ name }) => !loaded.has(projectOf(name) ?? ""))) {
    const message = `after names "${name}", but no project "${projectOf(name)}" is up`;
    reportTo(problems, harness.name).warning(place, message, "Run `harness up` in that project, or mend the name.");
  }
  return problems;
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
