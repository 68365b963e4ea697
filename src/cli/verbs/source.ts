import { ownSource } from "../../prompt/own-source.ts";
import { type Context, EXIT } from "../context.ts";
import { print, printJson } from "../output.ts";

export async function source({ json, entry }: Context): Promise<number> {
  const path = await ownSource(entry);
  if (json) printJson({ path });
  else print(path);
  return EXIT.ok;
}
