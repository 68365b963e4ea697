import { jsonSchema } from "../config/json-schema.ts";
import { printJson } from "./print/output.ts";
import { EXIT } from "./program/context.ts";

export function schema(): number {
  printJson(jsonSchema());
  return EXIT.ok;
}
