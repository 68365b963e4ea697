import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { alerts, atGate, end, GATE, history, notify, PULSE, shell, starts, untilPulses } from "../support/night.ts";
import { HARNESS, inNamespaces } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { declareRunsLost } from "../support/store.ts";
import { STRACE, traced } from "../support/strace.ts";
import { isAlive, until } from "../support/wait.ts";

const OWN_PIDS = inNamespaces("--pid", "--fork", "--mount-proc", "--kill-child");
const CONFIG = notify() + PULSE + shell("job", `${GATE}; echo the end`);

/** Lets serve look at the live run a few times, and expects it to be left alone and to end well. */
async function expectLeftAlone(box) {
  await untilPulses(box, 2);
  expect(await history(box, "job")).toMatchObject([{ outcome: "running" }]);
  expect((await box.api("POST", "/v1/harnesses/job/trigger")).body).toMatchObject({ reason: "overlap" });
  box.write("go", "");

  await box.untilRun("job", (run) => run.id === 1 && run.ended_at);
  expect(await history(box, "job")).toMatchObject([{ outcome: "success", answer: "the end" }, { reason: "overlap" }]);
  expect([starts(box).length, alerts(box)]).toEqual([1, []]);
}

/** Serve, with its first attempts to read that process's entry in /proc failing. */
async function serveWithFailingProc(box, pid) {
  const fault = ["-P", `/proc/${pid}/stat`, "-e", "inject=openat:error=EMFILE:when=1..4"];
  return await box.serve([], { program: traced(box, ...fault) });
}

scenario(
  "a `harness run` in another pid namespace is not taken for dead",
  async (box) => {
    box.config(CONFIG);
    box.start(["run", "job"], { program: [...OWN_PIDS, ...HARNESS] });
    await atGate(box);

    await box.serve();

    await expectLeftAlone(box);
  },
  { skip: !OWN_PIDS },
);

scenario(
  "a `harness run` is not taken for dead while /proc cannot be read",
  async (box) => {
    box.config(CONFIG);
    const run = box.start(["run", "job"]);
    await atGate(box);

    const serve = await serveWithFailingProc(box, run.pid);

    await expectLeftAlone(box);
    expect(box.read("trace")).toContain("INJECTED");
    expect(serve.stdout).not.toContain("adopted");
  },
  { skip: !STRACE },
);

scenario(
  "an adopted run's process is not taken for dead while /proc cannot be read",
  async (box) => {
    box.config(CONFIG);
    const run = box.start(["run", "job"]);
    await atGate(box);
    await end(run, "SIGKILL");

    await serveWithFailingProc(box, box.journal().steps[0].tree.leader.pid);

    await until("it has failed", () => box.read("trace").includes("INJECTED"));
    await expectLeftAlone(box);
  },
  { skip: !STRACE },
);

scenario("a record that has ended is not rewritten by the process that ran it", async (box) => {
  box.config(CONFIG);
  const run = box.start(["run", "job"]);
  await atGate(box);
  declareRunsLost(box);
  const before = await history(box);

  box.write("go", "");

  expect((await run.done).code).toBe(130);
  expect(await history(box)).toEqual(before);
});

for (const [damage, spoil] of [
  ["journal is emptied", (box) => box.write(`${box.state}/runs/1/journal.json`, "")],
  ["folder is deleted", (box) => rmSync(`${box.state}/runs/1`, { recursive: true })],
]) {
  scenario(
    `an unwatched run whose ${damage} has its processes ended, and is lost`,
    async (box) => {
      box.script("daemon", GATE);
      box.config(shell("job", `setsid daemon & ${GATE}`));
      const run = box.start(["run", "job"]);
      await until("both have started", () => starts(box).length === 2);
      await end(run, "SIGKILL");
      spoil(box);

      await box.serve();

      expect(await box.untilRun("job")).toMatchObject({ outcome: "interrupted", reason: "lost" });
      expect(starts(box).map(isAlive)).toEqual([false, false]);
    },
    { skip: process.platform !== "linux" },
  );
}
