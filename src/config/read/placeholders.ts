import { PLACEHOLDERS, placeholdersIn } from "../../prompt/placeholders.ts";
import { didYouMean } from "../../text/suggest.ts";
import type { Place, Report } from "../problem.ts";

/** `absent` names the placeholders that can never have a value here, each with the remedy. */
export function checkPlaceholders(argv: string[], absent: Map<string, string>, place: Place, report: Report): void {
  if (placeholdersIn(argv[0] ?? "").length > 0)
    report.error(place, "a placeholder cannot stand in the program's name", "Name the program itself.");
  for (const { name, isOptional } of argv.slice(1).flatMap(placeholdersIn)) {
    const remedy = absent.get(name);
    if (!PLACEHOLDERS.some((known) => known === name)) {
      const hint = didYouMean(name, PLACEHOLDERS) ?? `These are: ${PLACEHOLDERS.join(", ")}.`;
      report.error(place, `{{${name}}} is not a placeholder`, hint);
    } else if (remedy && !isOptional) report.error(place, `{{${name}}} would never have a value`, remedy);
  }
}
