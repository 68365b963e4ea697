import { expect, test } from "bun:test";
import { CLIS } from "./support/clis.ts";
import { PINS } from "./support/install.ts";
import { openSandbox } from "./support/sandbox.ts";

test("a sandbox has only loopback, a user other than root and no variable of the test's process", async () => {
  await using box = await openSandbox({ clis: [] });
  const output = async (...argv) => (await box.exec(argv)).stdout;

  expect((await output("cat", "/proc/net/dev")).match(/\w+(?=:)/g)).toEqual(["lo"]);
  expect(Number(await output("id", "-u"))).toBeGreaterThan(0);
  expect((await output("env")).match(/^\w+/gm).sort()).toEqual(["HOME", "LANG", "PATH", "SHELL", "TMPDIR"]);
});

test.each(Object.keys(CLIS))("the %s on a sandbox's PATH is the pinned version", async (cli) => {
  await using box = await openSandbox({ clis: [cli] });

  const { stdout, stderr } = await box.exec([cli.replace("old-", ""), "--version"]);

  expect(stdout + stderr).toContain(PINS[cli].version);
});
