import { expect } from "bun:test";
import { claude, history, prints, result } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { killServeAfterWrite, STRACE, traced } from "../support/strace.ts";
import { prepareTwoTicks, TWO_TICKS } from "../support/two-ticks.ts";

const ANSWERED = { id: 1, outcome: "success", answer: "all done", cost_usd: 0.25 };

function checkedAgent(box) {
  box.stub("claude", prints(result("all done", { total_cost_usd: 0.25 })));
  box.stub("check", "");
  box.config(claude("job", "enabled = true", 'check = ["check"]'));
}

/** Kills serve when the journal has the step and its process has yet to be let through. */
const killBefore = (box, step) =>
  killServeAfterWrite(
    box,
    () => box.has(`${box.state}/runs/1/journal.json`) && box.journal().steps.at(-1)?.name === step,
  );

/** Starts the next serve, which must not fire the harness anew. */
function serveAgain(box) {
  box.config(box.read(box.configPath).replace("enabled = true", ""));
  return box.serve();
}

scenario(
  "a run that was recorded just before serve was killed is started by the next serve, once",
  async (box) => {
    checkedAgent(box);
    const program = traced(box, "-P", `${box.state}/runs/1`, "-e", "inject=/^mkdir:signal=KILL");
    await box.run(["serve"], { program });
    expect(await history(box)).toMatchObject([{ outcome: "running" }]);
    expect(box.calls("claude")).toEqual([]);

    await serveAgain(box);

    expect(await box.untilRun("job")).toMatchObject(ANSWERED);
    expect([box.calls("claude").length, box.calls("check").length]).toEqual([1, 1]);
  },
  { skip: !STRACE },
);

for (const [step, program] of [
  ["agent", "claude"],
  ["check", "check"],
]) {
  scenario(
    `a run's ${step} that was about to start when serve was killed is started by the next serve, once`,
    async (box) => {
      checkedAgent(box);
      await killBefore(box, step);
      expect(box.calls(program)).toEqual([]);

      await serveAgain(box);

      expect(await box.untilRun("job")).toMatchObject(ANSWERED);
      expect([box.calls("claude").length, box.calls("check").length]).toEqual([1, 1]);
    },
    { skip: !STRACE },
  );
}

scenario(
  "a loop's role that was about to start when serve was killed is not skipped",
  async (box) => {
    prepareTwoTicks(box);
    box.config(TWO_TICKS.replace("prompt", "enabled = true\nprompt"));
    await killBefore(box, "1-verify");
    expect(box.read("steps")).toBe("setup\nimplement 1\ncheck\n");

    await serveAgain(box);

    expect(await box.untilRun("goal")).toMatchObject({ outcome: "success", ticks: 2, cost_usd: 0.5 });
    expect(box.read("steps")).toBe(
      "setup\nimplement 1\ncheck\nverify 1\norchestrate 1\nimplement 2\ncheck\nverify 2\n",
    );
  },
  { skip: !STRACE },
);
