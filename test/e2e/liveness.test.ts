import { expect } from "bun:test";
import { rmSync } from "node:fs";
import {
  alerts,
  atGate,
  end,
  GATE,
  history,
  notify,
  PULSE,
  shell,
  starts,
  untilAlert,
  untilPulses,
} from "../support/night.ts";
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

/** Runs Harness under an init, so that the container outlasts it, once the test has written the file `gate`. */
const container = (gate) => [
  ...[...OWN_PIDS, "sh", "-c", `until [ -e ${gate} ]; do sleep 0.05; done; "$@"; touch exited; sleep 90`, "sh"],
  ...HARNESS,
];

/** A run under way in one container, and another container for serve. They overlap, so their namespaces' numbers differ. */
async function twoContainers(box) {
  box.config(notify() + shell("job", GATE, 'params = { item = "" }'));
  box.start(["serve"], { program: container("second") });
  const first = await box.serve(["--keep-runs"], { program: container(".") });
  for (const item of ["a", "b"]) await box.run(["trigger", "job", "--set", `item=${item}`]);
  await atGate(box);
  return first;
}

scenario(
  "a run that died with serve's container is lost, and its queue goes on in the next container",
  async (box) => {
    await end(await twoContainers(box), "SIGKILL");

    for (const name of ["second", "go"]) box.write(name, "");

    await box.untilRun("job", (run) => run.outcome === "success");
    expect(await history(box)).toMatchObject([{ reason: "lost" }, { params: { item: "b" } }]);
    await untilAlert(box, "failed", "lost");
  },
  { skip: !OWN_PIDS },
);

for (const [fate, bring, expected] of [
  ["ends", (box) => box.write("go", ""), { outcome: "success" }],
  ["dies with its container", (_, first) => end(first, "SIGKILL"), { outcome: "failed", message: "was killed" }],
])
  scenario(
    `a run that outlives serve in another container counts as running until it ${fate}`,
    async (box) => {
      const first = await twoContainers(box);
      await box.api("POST", "/v1/shutdown");
      await until("serve has exited", () => box.has("exited"));
      box.config(box.read(box.configPath) + PULSE);
      box.write("second", "");
      await untilPulses(box, 2);
      expect(await history(box, "job")).toMatchObject([{ outcome: "running" }, { outcome: "queued" }]);

      await bring(box, first);

      expect(await box.untilRun("job", (run) => run.id === 1 && run.ended_at)).toMatchObject(expected);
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

scenario(
  "`daemon stop` from outside serve's container returns once serve has gone",
  async (box) => {
    box.config(shell("job", `trap 'sleep 1; exit' TERM; ${GATE}`, "enabled = true"));
    // In there serve is process 1, which out here is another that never ends.
    await box.serve([], { program: [...OWN_PIDS, ...HARNESS] });
    await atGate(box);

    expect(await box.json(["daemon", "stop"])).toEqual({ serving: false, pid: 1 });

    expect(await history(box)).toMatchObject([{ outcome: "interrupted" }]);
    await box.serve();
  },
  { skip: !OWN_PIDS },
);
