import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { until } from "../support/wait.ts";
import { ANSWER, say, shell, steps } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";
import { canRunSystemd, userManager } from "./support/systemd.ts";

test.skipIf(!canRunSystemd())("under a real systemd, a run lives through every restart of the service", async () => {
  const mayAnswer = Promise.withResolvers();
  const script = steps(shell("printenv CLAUDE_CONFIG_DIR"), (heard) =>
    mayAnswer.promise.then(() => say(ANSWER)(heard)),
  );
  const box = await openHarness({ clis: ["claude"], script, homePrefix: "o'brien 5% $x-" });
  await using manager = userManager(box);
  await manager.start();
  box.env.CLAUDE_CONFIG_DIR = box.path("account");
  box.configure("claude", { prompt: "Work.", auto_accept: true, env: CLIS.claude.env(box.url) });
  const pids = [];
  async function untilNewServe() {
    const pid = await until("a new serve answers", async () => {
      const { pid } = await box.json("daemon", "status");
      return !pids.includes(pid) && pid;
    });
    expect((await manager.systemctl("show", "harness", "--property=MainPID", "--value")).stdout).toBe(`${pid}\n`);
    pids.push(pid);
  }

  expect(await box.harness("service", "install")).toMatchObject({ code: 0 });
  await untilNewServe();
  await box.harness("trigger", "job");
  await until("claude waits for the model", () => box.turns.length === 2);
  expect(box.turns[1].toolResults.join()).toContain(box.path("account"));

  for (const restart of [
    () => manager.systemctl("restart", "harness"),
    () => box.harness("service", "install"),
    () => box.exec(["kill", "-KILL", `${pids.at(-1)}`]),
  ]) {
    expect(await restart()).toMatchObject({ code: 0 });
    await untilNewServe();
    expect(await box.json("runs")).toMatchObject([{ outcome: "running" }]);
  }
  mayAnswer.resolve();
  await until("the run ends", async () => (await box.json("runs"))[0].ended_at);
  expect(await box.json("runs")).toMatchObject([{ outcome: "success", answer: ANSWER }]);
  expect(box.turns).toHaveLength(2);

  // As at the next login.
  await manager.stop();
  expect(await box.json("daemon", "status")).toMatchObject({ serving: false });
  await manager.start();
  await untilNewServe();

  expect(await box.harness("service", "uninstall")).toMatchObject({ code: 0 });
  expect(await box.json("daemon", "status")).toMatchObject({ serving: false });
  expect(existsSync(box.path(".config/systemd/user/harness.service"))).toBe(false);
  expect((await manager.systemctl("list-dependencies", "default.target")).stdout).not.toContain("harness");
});
