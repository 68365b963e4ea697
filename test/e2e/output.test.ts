import { expect } from "bun:test";
import { statSync } from "node:fs";
import { GATE, shell } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";

const MIB = 1024 * 1024;

for (const stream of ["stdout", "stderr"]) {
  scenario(`each line that a job writes with \`> /dev/${stream}\` is kept`, async (box) => {
    const line = (text) => `echo ${text} >/dev/${stream}`;
    box.config(shell("job", `${line("one")}; ${GATE}; ${line("two")}; ${line("six")}; exit 3`));
    const run = box.start(["run", "job"]);
    await until("the first line is shown", () => `${run.stdout}${run.stderr}`.includes("one"));

    box.write("go", "");

    expect((await run.done).code).toBe(1);
    expect(box.read(`${box.state}/runs/1/agent.${stream}`)).toBe("one\ntwo\nsix\n");
    expect((await box.run(["logs", "job"])).stdout).toMatch(/one\n.*two\n.*six\n/);
  });
}

scenario("a daemon that holds a run's output open neither delays the run's end nor dies of printing", async (box) => {
  box.script("daemon", `${GATE}; for _ in 1 2 3; do echo late; echo late >&2; sleep 0.05; done; touch survived`);
  box.config(shell("job", "setsid daemon & until [ -s started ]; do sleep 0.05; done; echo the end"));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "the end" });

  box.write("go", "");
  await until("the daemon has printed and gone on", () => box.has("survived"));
});

scenario("a flood stays near max_log_mb, and runs on after each `daemon stop --keep-runs`", async (box) => {
  const flood = "until [ -e go ]; do yes $(printf %099d 0) | head -c 1000000; echo >>rounds; done; echo the end";
  box.config(`[daemon]\nmax_log_mb = 1\n${shell("job", flood)}`);
  let largest = 0;
  const untilRounds = async (more) => {
    const wanted = box.read("rounds").length + more;
    await until("the flood goes on", () => {
      largest = Math.max(largest, statSync(`${box.state}/runs/1/agent.stdout`).size);
      return box.read("rounds").length >= wanted;
    });
  };
  box.write("rounds", "");

  for (let handover = 0; handover < 2; handover++) {
    await box.serve();
    if (handover === 0) await box.api("POST", "/v1/harnesses/job/trigger");
    await untilRounds(3);
    await box.run(["daemon", "stop", "--keep-runs"]);
    await untilRounds(1);
  }
  box.write("go", "");
  await box.serve();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "success", answer: expect.stringMatching(/the end$/) });
  expect(largest).toBeLessThan(100 * MIB);
});
