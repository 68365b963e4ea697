/** A run's deadline while no Harness process lives. */
import { expect } from "bun:test";
import { confinedScenario, sh } from "../support/confined.ts";
import { atGate, claude, end, GATE, prints, result } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { job } from "../support/toml.ts";
import { isAlive, processesIn, until } from "../support/wait.ts";

const TIMED_OUT = { outcome: "timed_out", reason: "timeout" };
const timeout = "4s";

/** Has a serve start `job`, and then leaves the run to itself. */
async function abandon(box, leave = (serve) => end(serve, "SIGKILL"), started = "started") {
  const serve = await box.serve(["--keep-runs"]);
  await box.run(["trigger", "job"]);
  await box.untilPid(started);
  await leave(serve);
}

const untilNothingRuns = (box) => until("no process is left", () => processesIn(box.home).length === 0);

async function adopted(box) {
  await box.serve();
  return box.untilRun("job");
}

for (const signal of ["SIGKILL", "SIGTERM"])
  scenario(
    `after ${signal} to serve, a run ends at its deadline with its daemon, and nothing else does`,
    async (box) => {
      const neighbour = Bun.spawn(["sleep", "600"], { env: { ...box.env, HARNESS_PROCESS_TAG: "another/agent" } });
      box.onDispose(() => neighbour.kill());
      const script = `setsid sleep 600 & env -i sleep 600 & trap 'echo TERM >>heard; exit 0' TERM; ${GATE}`;
      box.config(job({ command: sh(script), timeout, check: ["touch", "checked"] }));
      await abandon(box, (serve) => end(serve, signal));

      await untilNothingRuns(box);

      expect([box.read("heard"), isAlive(neighbour.pid)]).toEqual(["TERM\n", true]);
      expect(await adopted(box)).toMatchObject(TIMED_OUT);
      expect(box.has("checked")).toBe(false);
    },
  );

scenario("an unwatched run that ignores SIGTERM is killed, and is timed out rather than lost", async (box) => {
  box.config(job({ command: sh(`trap '' TERM; setsid sleep 600 & ${GATE}`), timeout }));
  await abandon(box);

  await untilNothingRuns(box);

  expect(await adopted(box)).toMatchObject(TIMED_OUT);
});

scenario("an unwatched check keeps its own deadline", async (box) => {
  box.config(job({ command: ["true"], check: GATE, timeout }));
  await abandon(box);
  const pid = await atGate(box);

  await until("the check is ended", () => !isAlive(pid));

  expect(await adopted(box)).toMatchObject({ reason: "check", message: "check took more than 4s" });
});

scenario("an unwatched agent that lingers after its answer is ended, and has succeeded", async (box) => {
  box.stub("claude", `echo $$ >started; until [ -e go ]; do sleep 0.05; done; ${prints(result("done"))}; sleep 600`);
  box.config(claude("job", `timeout = "${timeout}"`));
  await abandon(box);
  box.write("go", "");
  const pid = await atGate(box);

  await until("the agent is ended", () => !isAlive(pid));

  expect(await adopted(box)).toMatchObject({ outcome: "success", answer: "done" });
});

for (const limit of ["1h", "0"])
  scenario(`an unwatched run with timeout = "${limit}" that ends in time leaves no process`, async (box) => {
    box.config(job({ command: sh(GATE), timeout: limit }));
    await abandon(box);
    box.write("go", "");

    await untilNothingRuns(box);

    expect(await adopted(box)).toMatchObject({ outcome: "success" });
  });

confinedScenario("an unwatched confined run is ended at its deadline", async (box) => {
  box.write("work/.keep", "");
  box.config(job({ command: sh(GATE), workdir: "~/work", sandbox: true, timeout: "8s" }));
  await abandon(box, undefined, "work/started");

  await untilNothingRuns(box);

  expect(await adopted(box)).toMatchObject(TIMED_OUT);
});
