import { reloadServe } from "./client/daemon.ts";
import { print, printJson, say } from "./print/output.ts";
import { sayProblems } from "./print/problems.ts";
import { type Context, EXIT } from "./program/context.ts";

export async function reload({ locations, json }: Context): Promise<number> {
  const result = await reloadServe(locations);
  if (json) printJson(result);
  else {
    sayProblems(result.problems);
    if (result.ok) print("reloaded");
    else say("serve goes on with what last loaded.");
  }
  return result.ok ? EXIT.ok : EXIT.usage;
}
