import { abbreviateHome } from "../platform/paths.ts";
import { survey } from "./client/survey.ts";
import { harnessTable } from "./print/harness-table.ts";
import { print, printJson, say } from "./print/output.ts";
import { sayCaveats } from "./print/problems.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("list", "each harness's state, schedule and last outcome", "", "--json").aliases(["ls", "ps"]).action(act(list));
}

async function list({ locations, json }: Context): Promise<number> {
  const found = await survey(locations);
  if (json) printJson(found.harnesses);
  else if (found.harnesses.length > 0) print(harnessTable(found.harnesses, Date.now()));
  if (found.harnesses.length > 0 || found.problems.length > 0) sayCaveats(found);
  else say(`There are no harnesses in ${abbreviateHome(locations.config)}. \`harness init\` writes a first one.`);
  return EXIT.ok;
}
