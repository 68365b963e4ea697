/** Holds requests and replies against GitHub's own description of its API. */
import Ajv from "ajv";
import description from "../../fixtures/github/openapi.json";

const { operations, schemas } = description;

const formats = { "date-time": /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/, uri: URL.canParse };
const ajv = new Ajv({ strict: false, logger: false, validateSchema: false, inlineRefs: false, formats });
for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(asJsonSchema(schema), name);
const validators = new WeakMap();

/** OpenAPI 3.0 lets `nullable` stand beside an `enum`, or with no `type`. */
function asJsonSchema(node) {
  if (Array.isArray(node)) return node.map(asJsonSchema);
  if (typeof node !== "object" || node === null) return node;
  const { nullable, ...rest } = node;
  const schema = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, asJsonSchema(value)]));
  return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
}

function faultsIn(what, schema, value) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(asJsonSchema(schema)));
  const validate = validators.get(schema);
  return validate(value) ? [] : [ajv.errorsText(validate.errors, { dataVar: what })];
}

const jsonSchemaOf = (part) => part?.content?.["application/json"]?.schema;

/** What the description does not allow in a request. GitHub would ignore a name that it does not know, but this does not. */
export function requestFaults(route, parameters, body) {
  const operation = operations[route];
  const faults = Object.entries(parameters).flatMap(([name, text]) => {
    const schema = operation.parameters?.find((each) => each.name === name)?.schema;
    if (!schema) return `there is no parameter ${name}`;
    return faultsIn(name, schema, resolved(schema).type === "integer" ? Number(text) : text);
  });
  if (body === undefined && !operation.requestBody?.required) return faults;
  const schema = jsonSchemaOf(operation.requestBody);
  if (!schema) return [...faults, "it takes no body"];
  const unknown = Object.keys(body ?? {}).filter((name) => !(name in schema.properties));
  return [...faults, ...unknown.map((name) => `there is no field ${name}`), ...faultsIn("body", schema, body)];
}

/** The description leaves out most refusals that any route may give. */
const ANY_ERROR = { $ref: "basic-error" };

/** A reply's body as the description has it: with every required field, and none that it lacks. Throws if that cannot be. */
export function describedReply(route, status, facts) {
  const schema = jsonSchemaOf(operations[route]?.responses[status]) ?? (status >= 400 ? ANY_ERROR : undefined);
  if (!schema) throw new Error(`the description has no JSON for ${status}`);
  const reply = shaped(schema, facts);
  const [fault] = faultsIn("reply", schema, reply);
  if (fault) throw new Error(fault);
  return reply;
}

function resolved(schema) {
  if (schema.$ref) return resolved(schemas[schema.$ref]);
  if (!schema.allOf) return schema;
  const parts = schema.allOf.map(resolved);
  const properties = Object.assign({}, ...parts.map((part) => part.properties));
  return { ...schema, type: "object", properties, required: parts.flatMap((part) => part.required ?? []) };
}

const BLANKS = {
  uri: "https://unused.invalid/",
  "date-time": "2001-01-01T00:00:00Z",
  string: "",
  integer: 0,
  number: 0,
};

function shaped(described, facts) {
  const schema = resolved(described);
  if (facts === null || (facts === undefined && schema.nullable)) return null;
  const choices = (schema.anyOf ?? schema.oneOf)?.map(resolved);
  if (choices) {
    const holdsAll = ({ properties = {} }) => Object.keys(facts ?? {}).every((name) => name in properties);
    return shaped(choices.find(holdsAll) ?? choices[0], facts);
  }
  if (schema.type === "array") return (facts ?? []).map((item) => shaped(schema.items, item));
  if (schema.type !== "object")
    return facts ?? schema.enum?.[0] ?? BLANKS[schema.format] ?? BLANKS[schema.type] ?? false;
  const fields = Object.entries(schema.properties ?? {}).filter(
    ([name]) => facts?.[name] !== undefined || schema.required?.includes(name),
  );
  return Object.fromEntries(fields.map(([name, field]) => [name, shaped(field, facts?.[name])]));
}
