/**
 * Writes test/fixtures/github: the part of GitHub's OpenAPI description that the fake has routes for. The whole is too large
 * to depend on, so after adding a route:
 *
 *   npm pack @octokit/openapi@24.0.0 && tar xzf octokit-openapi-24.0.0.tgz -C /tmp
 *   sh .ci/bun test/support/forge/extract-openapi.ts /tmp/package
 */
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../programs.ts";
import { ROUTES } from "./github-routes.ts";

const [folder] = process.argv.slice(2);
const whole = JSON.parse(readFileSync(join(folder, "generated/api.github.com.json"), "utf8"));
const PROSE = /^(description|summary|title|examples?|externalDocs|tags|headers|x-.*)$/;
const schemas = {};

/** Drops the prose, collects the schemas that are referred to, and puts every other reference in its place. */
function trimmed(node, keysAreNames = false) {
  if (Array.isArray(node)) return node.map((item) => trimmed(item));
  if (typeof node !== "object" || node === null) return node;
  if (node.$ref) {
    const [section, name] = node.$ref.split("/").slice(2);
    const target = whole.components[section][name];
    if (section !== "schemas") return trimmed(target);
    if (!(name in schemas)) {
      schemas[name] = null;
      schemas[name] = trimmed(target);
    }
    return { $ref: name };
  }
  const kept = Object.entries(node).filter(([key]) => keysAreNames || !PROSE.test(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, trimmed(value, !keysAreNames && key === "properties")]));
}

const operations = Object.keys(ROUTES).map((route) => {
  const [method, path] = route.split(" ");
  return [route, trimmed(whole.paths[path][method.toLowerCase()])];
});
const oneALine = (entries) =>
  `{\n${entries.map((entry) => entry.map((each) => JSON.stringify(each)).join(": ")).join(",\n")}\n}`;
const source = `An extract of GitHub's OpenAPI description, from @octokit/openapi ${whole.info.version}. MIT: see LICENSE.`;
const target = join(ROOT, "test/fixtures/github");
writeFileSync(
  join(target, "openapi.json"),
  `{"source": "${source}",\n"operations": ${oneALine(operations)},\n"schemas": ${oneALine(Object.entries(schemas).sort())}}\n`,
);
copyFileSync(join(folder, "LICENSE"), join(target, "LICENSE"));
