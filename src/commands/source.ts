import { ownSource } from "../prompt/own-source.ts";
import { print, printJson } from "./print/output.ts";
import { type Context, EXIT } from "./program/context.ts";

export async function source({ json }: Context): Promise<number> {
  const path = await ownSource();
  if (json) printJson({ path });
  else print(path);
  return EXIT.ok;
}
