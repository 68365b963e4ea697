import { expect } from "bun:test";
import { scenario } from "../support/sandbox.ts";

scenario("a sentence that is taken for an option gets a hint of --, and a misspelt option does not", async (box) => {
  box.config('[harness.job]\ncommand = ["true"]\n');
  const hints = async (...args) => {
    const { code, stderr } = await box.run(args);
    expect([code, stderr]).toEqual([2, expect.stringContaining("unknown option")]);
    return stderr.includes("Put -- before");
  };

  expect(await hints("reply", "1", "- fix it")).toBe(true);
  expect(await hints("ask", "--wait does what?")).toBe(true);
  expect(await hints("ask", "--modle=a b", "why")).toBe(false);
  expect(await hints("reply", "1", "--jsn", "go")).toBe(false);
  expect(await hints("run", "job", "--set a=1")).toBe(false);
  expect((await box.run(["reply", "1", "--", "- fix it"])).stderr).toMatch(/run #?1/);
});
