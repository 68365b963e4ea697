import { confinedAmong, type OneShot } from "../config/model.ts";
import { isError } from "../config/problem.ts";
import { problemView, type Validation } from "../serve/protocol.ts";
import { oneLine } from "../text/plain.ts";
import { plural } from "../text/words.ts";
import { openWorkspace } from "./client/workspace.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { requireConfig, sayProblems } from "./print/problems.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("validate", "check the config and report every problem", "", "--config other.toml --json").action(act(validate));
}

const CONFINED = "Confined by default, for a worktree or outside input (sandbox = false turns that off):";

const lineFor = ({ name, hasOwnFolder }: OneShot): string =>
  `  ${oneLine(name)}${hasOwnFolder ? ", in an empty folder, since it has no workdir" : ""}`;

function validate({ locations, json }: Context): number {
  const { catalog } = openWorkspace(locations, undefined, "all");
  requireConfig(locations, catalog);
  const { problems, harnesses } = catalog;
  const errors = problems.filter(isError).length;
  const confined = confinedAmong(harnesses).filter(({ sandbox }) => sandbox?.byDefault);
  const validation: Validation = { ok: errors === 0, problems: problems.map(problemView) };
  if (json)
    printJson({ ...validation, ...(confined.length > 0 && { confined_by_default: confined.map(({ name }) => name) }) });
  else {
    sayProblems(problems);
    if (confined.length > 0) print([CONFINED, ...confined.map(lineFor)]);
    const warnings = problems.length > errors ? `, ${plural(problems.length - errors, "warning")}` : "";
    if (errors > 0) say(`${plural(errors, "error")}${warnings}`);
    else print(`${paint("green", "ok")}: ${plural(harnesses.length, "harness")}${warnings}`);
  }
  return errors === 0 ? EXIT.ok : EXIT.usage;
}
