import { reloadServe } from "../../client/daemon.ts";
import { type Context, EXIT } from "../context.ts";
import { print, printJson, say } from "../output.ts";
import { sayProblems } from "../problems.ts";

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
