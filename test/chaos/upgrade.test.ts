import { expect, test } from "bun:test";
import { confinedScenario } from "../support/confined.ts";
import { expectWorkDoneOnce, FORMAT_10, furnish, leaveWork, stillToDo } from "../support/format-10/work.ts";
import { atGate, claude, GATE, history, prints, result, shell, starts } from "../support/night.ts";
import { binaryOf, hasCommit } from "../support/released.ts";
import { Repository } from "../support/repository.ts";
import { inSandbox } from "../support/sandbox.ts";
import { storeFormat } from "../support/store.ts";
import { job } from "../support/toml.ts";
import { isAlive, until } from "../support/wait.ts";

/** The last commit whose store is of format 1. */
const RELEASED = "dbcc578";
const isAbsent = ![RELEASED, FORMAT_10].every(hasCommit);
if (isAbsent)
  console.warn(`\nSKIPPING the tests of upgrades, which need ${RELEASED} and ${FORMAT_10} in git's history\n`);

test.skipIf(isAbsent)(
  "an upgrade from a serve of format 1 in mid-run ends that run and its agent, and keeps the whole history",
  () =>
    inSandbox(async (box) => {
      const old = { program: [await binaryOf(RELEASED)] };
      box.stub("claude", `${GATE}\n${prints(result("all done", { total_cost_usd: 0.25 }))}`);
      box.stub("check", "");
      box.config(claude("job", 'check = ["check"]') + shell("good", "echo fine") + shell("bad", "exit 3"));
      const serve = await box.serve([], old);
      for (const name of ["good", "bad"]) await box.run(["trigger", name, "--wait"], old);
      const earlier = (await box.json(["runs"], old)).reverse();
      await box.run(["trigger", "job"], old);
      const agent = await atGate(box);

      const refusal = { code: 1, stderr: expect.stringContaining("harness daemon stop --keep-runs") };
      for (const args of [["runs"], ["run", "good"], ["pause", "good"]])
        expect(await box.run(args)).toMatchObject(refusal);
      expect((await box.run(["serve"])).code).toBe(1);
      expect(await box.json(["daemon", "status"])).toMatchObject({ serving: true, pid: serve.pid, running: 1 });
      expect((await box.run(["daemon", "stop", "--keep-runs"])).code).toBe(0);
      expect(storeFormat(box)).toBe(1);
      expect([(await serve.done).code, isAlive(agent)]).toEqual([0, true]);

      const upgraded = await box.serve();
      await until("the run is adopted", () => upgraded.stdout.includes("adopted run 3"));

      await box.untilRun("job");
      expect(earlier).toMatchObject([{ outcome: "success" }, { outcome: "failed" }]);
      expect(await history(box)).toMatchObject([...earlier, { outcome: "interrupted", reason: "lost" }]);
      expect([isAlive(agent), box.calls("claude").length, box.calls("check").length]).toEqual([false, 1, 0]);
    }),
  300_000,
);

for (const [how, stop] of [
  ["stopped with --keep-runs", async (box) => expect((await box.run(["daemon", "stop", "--keep-runs"])).code).toBe(0)],
  ["killed", (_box, serve) => serve.kill("SIGKILL")],
]) {
  test.skipIf(isAbsent)(
    `after a serve of format 10 is ${how} among live and waiting work, this one does each piece once`,
    () =>
      inSandbox(async (box) => {
        const program = [await binaryOf(FORMAT_10)];
        const sender = furnish(box);
        const released = await leaveWork(box, sender, program);
        const left = await stillToDo(box, program);

        await stop(box, released);
        await released.done;
        const serve = await sender.serve(box);

        const live = left.runs.filter((run) => run.outcome === "running");
        for (const { id } of live)
          await until(`run ${id} is adopted`, () => serve.stdout.includes(`adopted run ${id},`));
        expect([live.length, starts(box).filter(isAlive).length, box.read("begun")]).toEqual([4, 4, ""]);
        box.write("go", "");
        await expectWorkDoneOnce(box, sender, serve, left);
      }),
    300_000,
  );
}

confinedScenario(
  "a confined run of format 10 is adopted with its commit, checked, and replied to",
  async (box) => {
    const old = { program: [await binaryOf(FORMAT_10)] };
    const repository = new Repository(box);
    const work = `echo more >>notes; git add notes; git commit -qm "The agent's own"`;
    box.write("gate/.keep", "");
    const gate = `touch ${box.path("gate/started")}; until [ -e ${box.path("gate/go")} ]; do sleep 0.05; done`;
    box.script("claude", `${work}\n${gate}\n${prints(result("done"))}`);
    const keys = { workdir: "~/repo", worktree: true, check: ["test", "-e", "notes"], sandbox: { write: ["~/gate"] } };
    box.config(job({ prompt: "go", ...keys }));
    const released = await box.serve([], old);
    await box.run(["trigger", "job"], old);
    await until("the agent has committed", () => box.has("gate/started"));
    await box.run(["daemon", "stop", "--keep-runs"]);
    await released.done;

    await box.serve();
    box.write("gate/go", "");

    const run = await box.untilRun("job");
    expect(run).toMatchObject({ id: 1, outcome: "success", message: null });
    expect(repository.git("log", "--format=%s", run.branch)).toContain("The agent's own");
    await box.run(["reply", "1", "Again"]);
    expect(await box.untilRun("job", ({ id, ended_at }) => id === 2 && ended_at)).toMatchObject({ outcome: "success" });
    expect(repository.git("show", `${run.branch}:notes`)).toBe("more\nmore");
  },
  { skip: isAbsent },
);
