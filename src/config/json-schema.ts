import type { Key, Keys } from "./fields.ts";
import { IGNORED_REMEDY } from "./foreign-keys.ts";
import { FOREIGN_KEYS, HARNESS_KEYS, RESERVED_TABLES, TOP_KEYS } from "./keys.ts";

type Schema = Record<string, unknown>;

/** A config file's keys and types for editors, in draft 7, the one that all of them read. Rules between keys are left to the load. */
export function jsonSchema(): Schema {
  const harness = { $ref: "#/definitions/harness" };
  // A bare [NAME] table with a `harness` key means [harness.NAME].
  const bare = { allOf: [harness, { type: "object", required: ["harness"] }] };
  const byName = (key: Key): Schema => ({ type: "object", description: key.help, additionalProperties: harness });
  const tables = Object.entries({
    ...ignoredIn(TOP_KEYS),
    ...propertySchemas(TOP_KEYS),
    harness: byName(TOP_KEYS.harness),
    preset: byName(TOP_KEYS.preset),
  }).map(([name, table]) => [name, RESERVED_TABLES.includes(name) ? table : { anyOf: [table, bare] }]);
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "harness.toml",
    type: "object",
    properties: Object.fromEntries(tables),
    additionalProperties: bare,
    definitions: { harness: { type: "object", ...tableSchema(HARNESS_KEYS) } },
  };
}

function propertySchemas(keys: Keys): Schema {
  return Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, keySchema(key)]));
}

function keySchema({ type, help, default: fallback, keys, each }: Key): Schema {
  return {
    description: help,
    ...type.schema,
    ...(fallback !== undefined && { default: fallback }),
    ...(keys && tableSchema(keys)),
    ...(keys && [type.schema.type].flat().includes("array") && { items: { type: "object", ...tableSchema(keys) } }),
    ...(each && { additionalProperties: { type: "object", ...tableSchema(each) } }),
  };
}

function tableSchema(keys: Keys): Schema {
  return { properties: { ...ignoredIn(keys), ...propertySchemas(keys) }, additionalProperties: false };
}

function ignoredIn(keys: Keys): Schema {
  const ignored = FOREIGN_KEYS.get(keys)?.ignored ?? [];
  return Object.fromEntries(ignored.map((name) => [name, { description: IGNORED_REMEDY, deprecated: true }]));
}
