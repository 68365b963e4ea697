import { ownSource } from "../prompt/own-source.ts";
import { print, printJson } from "./print/output.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("source", "print where Harness's own source is", "").action(act(source));
}

async function source({ json }: Context): Promise<number> {
  const path = await ownSource();
  if (json) printJson({ path });
  else print(path);
  return EXIT.ok;
}
