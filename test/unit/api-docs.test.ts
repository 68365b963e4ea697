import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { ROUTES } from "../../src/serve/api.ts";
import { ROOT } from "../support/programs.ts";

test("the docs list exactly the control API's routes", () => {
  const documented = readFileSync(`${ROOT}/docs/api.md`, "utf8").match(/(?<=^\| `)(GET|POST) [^`]+/gm);
  expect(documented).toEqual(Object.keys(ROUTES));
});
