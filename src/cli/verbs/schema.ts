import { jsonSchema } from "../../config/json-schema.ts";
import { EXIT } from "../context.ts";
import { printJson } from "../output.ts";

export function schema(): number {
  printJson(jsonSchema());
  return EXIT.ok;
}
