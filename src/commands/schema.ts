import { jsonSchema } from "../config/json-schema.ts";
import { printJson } from "./print/output.ts";
import { EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("schema", "print the config's JSON Schema, for editors", "> ~/.config/harness/schema.json").action(act(schema));
}

function schema(): number {
  printJson(jsonSchema());
  return EXIT.ok;
}
