import type { ConfigFile, Harness, OneShot } from "./model.ts";
import { isError, limitedSuggestions, type Place, type Problem, reportTo } from "./problem.ts";

/** A harness that runs after others, and where it says so. */
export interface Follower {
  harness: OneShot;
  place: Place;
}

/** The most names of a cycle that a message spells out. */
const LONGEST_CYCLE = 8;

/** Undefined for a harness of the main config. */
export const projectOf = (name: string): string | undefined => /^([^/]*)\//.exec(name)?.[1];

export function followersIn({ harnesses, afterPlaces }: Pick<ConfigFile, "harnesses" | "afterPlaces">): Follower[] {
  return harnesses.flatMap((harness) => {
    const place = afterPlaces.get(harness.name);
    return place && harness.mode === "oneshot" ? { harness, place } : [];
  });
}

/** Names that could never fire, and cycles. A name is judged only where `isInSight` says that `known` would have it. */
export function chainProblems(
  followers: Follower[],
  known: Map<string, Harness>,
  isInSight: (name: string) => boolean,
): Problem[] {
  const problems: Problem[] = [];
  const suggest = limitedSuggestions();
  for (const { harness, place } of followers) {
    const report = reportTo(problems, harness.name);
    for (const name of harness.after.filter(isInSight)) {
      const mode = known.get(name)?.mode;
      if (mode === "resident")
        report.error(place, `after names "${name}", a resident, which has no runs`, "Name a one-shot.");
      if (mode) continue;
      const remedy =
        suggest(name, known.keys()) ?? "Name a one-shot of the same config, or one of a project as PROJECT/NAME.";
      report.error(place, `after names "${name}", which is not a harness`, remedy);
    }
  }
  reportCycles(followers, problems);
  return problems;
}

/** Each cycle is an error of one harness on it. That one never runs, which breaks the cycle. */
function reportCycles(followers: Follower[], problems: Problem[]): void {
  const unvisited = new Map(followers.map((follower) => [follower.harness.name, follower]));
  // A depth-first search with a stack of its own, since a chain may be thousands long.
  const path: (Follower & { rest: Iterator<string, undefined> })[] = [];
  const depths = new Map<string, number>();
  const enter = (follower: Follower): void => {
    unvisited.delete(follower.harness.name);
    depths.set(follower.harness.name, path.length);
    path.push({ ...follower, rest: follower.harness.after.values() });
  };
  for (const root of unvisited.values()) {
    enter(root);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const name = top.rest.next().value;
      if (name === undefined) {
        depths.delete(top.harness.name);
        path.pop();
        continue;
      }
      const [next, depth] = [unvisited.get(name), depths.get(name)];
      if (next) enter(next);
      if (depth === undefined) continue;
      const names = path.slice(depth, depth + LONGEST_CYCLE).map(({ harness }) => harness.name);
      const cycle = [top.harness.name, ...names, ...(path.length - depth > LONGEST_CYCLE ? ["…"] : [])].join(" after ");
      reportTo(problems, top.harness.name).error(top.place, `after makes a cycle: ${cycle}`, "Take one link out.");
    }
  }
}

/** Adds to the file each problem that is about one of its harnesses and is not listed yet. */
export function withProblems<File extends ConfigFile>(file: File, problems: Problem[]): File {
  const identity = ({ harness, message }: Problem): string => `${harness} ${message}`;
  const known = new Set(file.problems.map(identity));
  const added = problems.filter((each) => file.afterPlaces.has(each.harness ?? "") && !known.has(identity(each)));
  if (added.length === 0) return file;
  const errors = Map.groupBy(added.filter(isError), (problem) => problem.harness);
  const harnesses = file.harnesses.map((harness) => {
    const error = harness.error ?? errors.get(harness.name)?.[0]?.message ?? null;
    return error === harness.error ? harness : { ...harness, error };
  });
  return { ...file, harnesses, problems: [...file.problems, ...added] };
}
