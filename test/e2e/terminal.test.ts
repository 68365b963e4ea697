import { expect } from "bun:test";
import { closeSync, constants, openSync } from "node:fs";
import { atGate, end, freeze, GATE, history, PULSE, shell, starts, untilPulses } from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane, TMUX } from "../support/tmux.ts";
import { isAlive, until } from "../support/wait.ts";

/** Prints far more than a pipe holds, and then hangs. */
const CHATTY = shell("job", `seq -f %0200g 3000; ${GATE}`, 'timeout = "2s"', 'prompt = "go"', "quiet = false");
const TIMED_OUT = { outcome: "timed_out", reason: "timeout" };

/** Starts Harness with all its output going to the pipe `~/fifo`, which is open and which nobody reads. */
function startUnread(box, args) {
  Bun.spawnSync(["mkfifo", box.path("fifo")]);
  const reader = openSync(box.path("fifo"), constants.O_RDONLY | constants.O_NONBLOCK);
  box.onDispose(() => closeSync(reader));
  return box.start(args, { program: ["/bin/sh", "-c", 'exec "$@" >fifo 2>&1', "sh", ...HARNESS] });
}

scenario(
  "after Ctrl-S in serve's pane slots fire, timeouts hold and the socket answers, and Ctrl-Q shows it all",
  async (box) => {
    box.config(PULSE + CHATTY);
    const pane = new Pane(box, ["serve"], { rows: 200 });
    await pane.shows("pulse ✓");

    pane.press("C-s");
    await untilPulses(box, 2);
    expect((await box.run(["trigger", "job", "--wait"])).code).toBe(124);
    expect(pane.screen()).not.toContain("job ▸");

    pane.press("C-q");
    await pane.shows("job ✗ timed_out");
  },
  { skip: !TMUX },
);

scenario("a serve whose output nobody reads keeps its schedules and timeouts, and can be stopped", async (box) => {
  box.config(`${PULSE}${CHATTY}enabled = true`);
  const serve = startUnread(box, ["serve"]);

  expect(await box.untilRun("job")).toMatchObject(TIMED_OUT);
  await untilPulses(box, 1);

  expect((await end(serve)).code).toBe(0);
});

scenario(
  "a `harness run` whose output nobody reads keeps its timeout, and a late reader misses nothing",
  async (box) => {
    box.config(CHATTY);
    const run = startUnread(box, ["run", "job"]);

    expect(await box.untilRun("job")).toMatchObject(TIMED_OUT);

    const { stdout } = await box.run(["fifo"], { program: ["cat"] });
    expect(stdout.replace(/^\s*\d{200}\n/gm, "")).toMatch(/^\W*timed_out.*\n$/);
    expect(stdout.match(/^\s*\d{200}$/gm)).toHaveLength(3000);
    expect((await run.done).code).toBe(124);
  },
);

scenario(
  "`harness run` declines Ctrl-Z, says so, and keeps watching",
  async (box) => {
    box.config(shell("job", `${GATE}; echo the end`));
    const pane = new Pane(box, ["--norc", "-i"], { program: ["bash"], columns: 200 });
    pane.type(`${HARNESS.join(" ")} run job; echo "status $?"\n`);
    await atGate(box);

    pane.press("C-z");
    await pane.shows("Ctrl-C stops it");
    box.write("go", "");

    expect(await pane.shows(/status \d+/)).toMatch(/the end[\s\S]*status 0/);
  },
  { skip: !TMUX },
);

scenario("serve holds a frozen `harness run` to its deadline, and on waking that reports the ending", async (box) => {
  box.config(shell("job", GATE, 'timeout = "3s"'));
  await box.serve();
  const frozen = box.start(["run", "job"]);
  const pid = await atGate(box);
  await freeze(box, frozen);

  const run = await box.untilRun("job");

  expect(run).toMatchObject(TIMED_OUT);
  expect(isAlive(pid)).toBe(false);
  expect((await end(frozen, "SIGCONT")).code).toBe(124);
  expect(await history(box)).toEqual([run]);
});

scenario("a frozen `harness run` that wakes after serve finished its run starts no step again", async (box) => {
  box.stub("check", "");
  box.config(shell("job", `${GATE}; echo the end`, 'check = ["check"]'));
  await box.serve();
  const frozen = box.start(["run", "job", "--json"]);
  await atGate(box);
  await freeze(box, frozen);
  box.write("go", "");

  const run = await box.untilRun("job");
  const { code, stdout } = await end(frozen, "SIGCONT");

  expect(run).toMatchObject({ outcome: "success", answer: "the end" });
  expect([code, JSON.parse(stdout)]).toEqual([0, run]);
  expect(box.calls("check")).toHaveLength(1);
});

scenario("`harness stop` ends the run of a frozen `harness run`, with no serve", async (box) => {
  box.config(shell("job", GATE));
  const frozen = box.start(["run", "job"]);
  const pid = await atGate(box);
  await freeze(box, frozen);

  expect(await box.json(["stop", "job"])).toMatchObject([{ outcome: "cancelled", reason: "operator" }]);

  expect(isAlive(pid)).toBe(false);
  expect((await end(frozen, "SIGCONT")).code).toBe(130);
});

scenario("`harness restart` cancels a run that `harness run` owns, and starts a new one", async (box) => {
  box.config(shell("job", GATE));
  await box.serve();
  const first = box.start(["run", "job"]);
  await atGate(box);

  expect((await box.run(["restart", "job"])).code).toBe(0);

  expect((await first.done).code).toBe(130);
  await until("it has started again", () => starts(box).length === 2);
  expect(starts(box).map(isAlive)).toEqual([false, true]);
  expect(await history(box)).toMatchObject([{ outcome: "cancelled" }, { outcome: "running" }]);
});
