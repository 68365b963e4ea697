import { ownSource } from "../../prompt/own-source.ts";
import { type Context, EXIT } from "../context.ts";
import { print, printJson } from "../output.ts";

export async function source({ json }: Context): Promise<number> {
  const path = await ownSource();
  if (json) printJson({ path });
  else print(path);
  return EXIT.ok;
}
