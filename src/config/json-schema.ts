import type { Key, Keys } from "./fields.ts";
import { HARNESS_KEYS, RESERVED_TABLES, SERVER_KEYS, TOLERATED_KEYS, TOLERATED_SERVER_KEYS, TOP_KEYS } from "./keys.ts";

type Schema = Record<string, unknown>;

/** A config file's keys and types for editors, in draft 7, the one that all of them read. Rules between keys are left to the load. */
export function jsonSchema(): Schema {
  const harness = { $ref: "#/definitions/harness" };
  // A bare [NAME] table with a `harness` key means [harness.NAME].
  const bare = { allOf: [harness, { type: "object", required: ["harness"] }] };
  const tables = Object.entries(propertiesOf(TOP_KEYS)).map(([name, table]) => [
    name,
    RESERVED_TABLES.includes(name) ? table : { anyOf: [table, bare] },
  ]);
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "harness.toml",
    type: "object",
    properties: {
      ...Object.fromEntries(tables),
      harness: { type: "object", description: TOP_KEYS.harness.help, additionalProperties: harness },
    },
    additionalProperties: bare,
    definitions: { harness: { type: "object", ...tableOf(HARNESS_KEYS) } },
  };
}

function propertiesOf(keys: Keys): Schema {
  return Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, schemaOf(key)]));
}

function schemaOf({ type, help, default: fallback, keys, each }: Key): Schema {
  return {
    description: help,
    ...type.schema,
    ...(fallback !== undefined && { default: fallback }),
    ...(keys && tableOf(keys)),
    ...(keys && [type.schema.type].flat().includes("array") && { items: { type: "object", ...tableOf(keys) } }),
    ...(each && { additionalProperties: { type: "object", ...tableOf(each) } }),
  };
}

function tableOf(keys: Keys): Schema {
  const tolerated = Object.entries(TOLERATED.get(keys) ?? {}).map(([name, description]) => [
    name,
    { description, deprecated: true },
  ]);
  return { properties: { ...Object.fromEntries(tolerated), ...propertiesOf(keys) }, additionalProperties: false };
}

const TOLERATED = new Map<Keys, Record<string, string>>([
  [HARNESS_KEYS, TOLERATED_KEYS],
  [TOP_KEYS.daemon.keys, TOLERATED_KEYS],
  [SERVER_KEYS, { ...TOLERATED_KEYS, ...TOLERATED_SERVER_KEYS }],
]);
