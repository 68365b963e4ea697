import type { Catalog } from "../../config/catalog.ts";
import type { Locations } from "../../config/locations.ts";
import { headline, isError, type Problem } from "../../config/problem.ts";
import { statOf } from "../../platform/files.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import type { ProblemView } from "../../serve/protocol.ts";
import { UsageError } from "../../text/errors.ts";
import type { Paint } from "../../text/paint.ts";
import { oneLine, plain } from "../../text/plain.ts";
import { widthOf } from "../../text/width.ts";
import { plural } from "../../text/words.ts";
import type { Survey } from "../client/survey.ts";
import { DetailedError } from "../program/verb.ts";
import { paintMessage, say, warn } from "./output.ts";

const CONTEXT = 100;

/** The headline, the source line with a caret under the place, and the remedy. */
export function problemLines(problem: Problem | ProblemView, paint: Paint): string[] {
  const tone = isError(problem) ? "red" : "yellow";
  const lines = [paint(tone, headline(problem))];
  if ("excerpt" in problem && problem.excerpt !== null) {
    const { excerpt, line, column, width } = problem;
    const shown = (from: number, to: number): string =>
      plain(excerpt.slice(Math.max(0, from), to)).replaceAll("\t", " ");
    const [start, end] = [column - 1, column - 1 + Math.min(width, CONTEXT)];
    const before = (start > CONTEXT ? "…" : "") + shown(start - CONTEXT, start);
    const after = shown(end, end + CONTEXT) + (excerpt.length > end + CONTEXT ? "…" : "");
    const carets = "^".repeat(Math.max(1, widthOf(shown(start, end))));
    lines.push(
      `  ${line} | ${before}${shown(start, end)}${after}`,
      `  ${" ".repeat(String(line).length)} | ${" ".repeat(widthOf(before))}${paint(tone, carets)}`,
    );
  }
  return [...lines, `  ${oneLine(problem.remedy)}`];
}

export function sayProblems(problems: (Problem | ProblemView)[]): void {
  for (const problem of problems) say(problemLines(problem, paintMessage).join("\n"));
}

/** Shows the errors and ends the verb with exit code 2, if there are any. */
export function refuseOnErrors(problems: Problem[]): void {
  const errors = problems.filter(isError);
  if (errors.length === 0) return;
  const details = errors.flatMap((error) => problemLines(error, paintMessage));
  throw new DetailedError(`the config has ${plural(errors.length, "error")}`, details);
}

/** The default config may be absent where there is a project instead. A named one that is absent is a load error. */
export function requireConfig({ config, isExplicit }: Locations, catalog: Catalog): void {
  if (isExplicit || catalog.projects.length > 0 || statOf(config)) return;
  throw new UsageError(
    `there is no config at ${abbreviateHome(config)}. \`harness init\` writes one; --config names another`,
  );
}

export const NOT_SERVING = "serve is not running, so nothing will fire. Start it with `harness serve`.";

export const changeWaits = (path: string): string =>
  `${oneLine(abbreviateHome(path))} has changed. \`harness up\` in its folder applies that.`;

/** Says, beside a listing, every reason why what it shows may not happen. */
export function sayCaveats({ status, problems, project }: Survey): void {
  for (const problem of problems) say(paintMessage("red", headline(problem)));
  if (problems.length > 0)
    warn(
      `${status?.problems.length ? "serve goes on with what last loaded. " : ""}\`harness validate\` has the remedies.`,
    );
  for (const path of status?.changed_projects ?? []) warn(changeWaits(path));
  if (!status) warn(NOT_SERVING);
  else if (status.store_error)
    say(paintMessage("red", `serve cannot write its store, so nothing starts: ${oneLine(status.store_error)}`));
  else if (project && !project.served)
    warn(`serve does not have the project "${oneLine(project.name)}". \`harness up\` registers it.`);
}
