import { expect, test } from "bun:test";
import { inSandbox } from "../support/sandbox.ts";
import { storedRuns } from "../support/store.ts";
import { killServeAfterWrite, STRACE } from "../support/strace.ts";
import { endingOf, prepareTwoTicks, TWO_TICKS } from "../support/two-ticks.ts";

/** Runs the loop under a serve that is killed after its write of that number, if it makes so many. */
const runLoop = (fatalWrite) =>
  inSandbox(async (box) => {
    const repo = prepareTwoTicks(box);
    box.config(TWO_TICKS.replace("prompt", "enabled = true\nprompt"));
    const hasEnded = () => box.has("steps") && storedRuns(box).some((run) => run.ended_at);
    // Writes that come before the run's folder, such as that of serve.pid, are not the run's.
    let writes = 0;
    const isFatal = () => box.has(`${box.state}/runs/1`) && ++writes === fatalWrite;
    const killed = await killServeAfterWrite(box, isFatal, hasEnded);
    if (killed) {
      box.config(TWO_TICKS);
      await box.serve();
    }
    return { killed, ending: endingOf(box, repo, await box.untilRun("goal")) };
  });

test.skipIf(!STRACE)(
  "a two-tick loop ends as it does unbroken, whichever journal write serve is killed after",
  async () => {
    const { ending: unbroken } = await runLoop(Infinity);
    expect(unbroken.record).toMatchObject({ outcome: "success", ticks: 2, cost_usd: 0.5 });
    expect(unbroken.steps).toHaveLength(8);

    let kills = 0;
    for (let write = 1; write === kills + 1; write++) {
      const { killed, ending } = await runLoop(write);
      expect({ write, ...ending }).toEqual({ write, ...unbroken });
      if (killed) kills++;
    }
    console.log(`killed after each of ${kills} writes`);
    // Each step is written down at its start and at its end.
    expect(kills).toBeGreaterThan(2 * unbroken.steps.length);
  },
  900_000,
);
