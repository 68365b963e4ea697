import { abbreviateHome } from "../platform/paths.ts";
import { survey } from "./client/survey.ts";
import { sayCaveats } from "./print/caveats.ts";
import { print, printJson, say } from "./print/output.ts";
import { type Context, EXIT } from "./program/context.ts";

export async function list({ locations, json }: Context): Promise<number> {
  const found = await survey(locations);
  if (json) printJson(found.harnesses);
  else if (found.harnesses.length > 0)
    print((await import("./print/harness-table.ts")).harnessTable(found.harnesses, Date.now()));
  if (found.harnesses.length > 0 || found.problems.length > 0) sayCaveats(found);
  else say(`There are no harnesses in ${abbreviateHome(locations.config)}. \`harness init\` writes a first one.`);
  return EXIT.ok;
}
