import type { Validation } from "../serve/protocol.ts";
import { tellServe } from "./client/control.ts";
import { print, printJson, say } from "./print/output.ts";
import { sayProblems } from "./print/problems.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("reload", "have serve read the config again", "").action(act(reload));
}

async function reload({ locations, json }: Context): Promise<number> {
  const result = await tellServe<Validation>(locations.socket, "/v1/reload");
  if (json) printJson(result);
  else {
    sayProblems(result.problems);
    if (result.ok) print("reloaded");
    else say("serve goes on with what last loaded.");
  }
  return result.ok ? EXIT.ok : EXIT.usage;
}
