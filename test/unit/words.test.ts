import { expect, test } from "bun:test";
import { plural } from "../../src/text/words.ts";

test("a plural takes es where English wants it", () => {
  const plurals = ["run", "branch", "harness", "push", "sandbox", "month"].map((noun) => plural(2, noun));
  expect(plurals.join()).toBe("2 runs,2 branches,2 harnesses,2 pushes,2 sandboxes,2 months");
  expect(plural(1, "branch")).toBe("1 branch");
});
