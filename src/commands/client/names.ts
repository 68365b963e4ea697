import { ONLY_ADDED } from "../../model/input.ts";
import { UsageError } from "../../text/errors.ts";
import { didYouMean } from "../../text/suggest.ts";

/** What a typed name may mean, best first: inside a project, a bare name is its own before it is the main config's. */
export function possibleNames(name: string, project: string | undefined): string[] {
  return project && !name.includes("/") ? [`${project}/${name}`, name] : [name];
}

export function noSuchHarness(name: string, known: { name: string }[]): UsageError {
  const names = known.map((each) => each.name);
  const inProject = names.find((each) => each.endsWith(`/${name}`));
  const hint = inProject ? `Did you mean "${inProject}"?` : didYouMean(name, names);
  if (!hint && name.endsWith("/tasks"))
    return new UsageError(`there is no harness "${name}" in the config. A FOLDER/tasks ${ONLY_ADDED}`);
  return new UsageError(`there is no harness "${name}". ${hint ?? "`harness list` shows the names."}`);
}

/** The one of `known` that the typed name means. Throws a `UsageError` with a suggestion. */
export function pick<T extends { name: string }>(name: string, known: T[], project: string | undefined): T {
  const found = possibleNames(name, project).flatMap((meaning) => known.find((each) => each.name === meaning) ?? [])[0];
  if (!found) throw noSuchHarness(name, known);
  return found;
}
