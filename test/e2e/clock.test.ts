import { expect } from "bun:test";
import { renameSync } from "node:fs";
import { alerts, end, history, notify, PULSE, shell, untilAlert, untilPulses } from "../support/night.ts";
import { optionalProgram } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime, schedulePositions, storedRuns } from "../support/store.ts";
import { until } from "../support/wait.ts";

const TWO_YEARS = "730d";
const FAKETIME = process.platform === "linux" && optionalProgram("faketime");

/** Leaves the store as a serve would have whose clock was that far ahead. */
async function serveAhead(box, duration) {
  const serve = await box.serve();
  await untilPulses(box, 1);
  await end(serve);
  passTime(box, `-${duration}`);
}

const clockWarnings = async (box) =>
  (await box.json(["doctor"])).checks.filter(({ status, message }) => status !== "ok" && /clock/.test(message));

scenario(
  "when the clock is two years ahead for a moment, schedules go on, an alert says so, and history is whole",
  async (box) => {
    const setClock = (offset) => renameSync(box.write("offset.draft", offset), box.path("offset"));
    setClock("+0");
    const env = {
      LD_PRELOAD: Bun.spawnSync([FAKETIME, "-f", "+0", "printenv", "LD_PRELOAD"]).stdout.toString().trim(),
      FAKETIME_TIMESTAMP_FILE: box.path("offset"),
      FAKETIME_NO_CACHE: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      NO_FAKE_STAT: "1",
    };
    box.config(notify() + PULSE + shell("early", "true", "enabled = true"));
    await box.serve([], { env });
    const early = await box.untilRun("early");

    setClock("+730d");
    await until("serve has seen the future", () => storedRuns(box).some((run) => run.outcome === "missed"));
    await untilPulses(box, 2);
    setClock("+0");

    expect((await untilAlert(box, "failed", "clock")).summary).toContain("clock");
    await untilPulses(box, 2);
    expect(await history(box, "early")).toEqual([early]);
  },
  { skip: !FAKETIME },
);

scenario(
  "doctor warns of schedules left two years ahead, the digest ignores that future, and serve mends it",
  async (box) => {
    box.config(notify() + PULSE);
    await serveAhead(box, TWO_YEARS);

    expect(await clockWarnings(box)).toHaveLength(1);
    expect((await box.json(["digest"])).totals).toEqual({ succeeded: 0, failed: 0, running: 0, not_run: 0 });

    await box.serve();
    await untilAlert(box, "failed", "clock");
    await untilPulses(box, 2);
    expect(await clockWarnings(box)).toEqual([]);
    expect(alerts(box).filter((alert) => alert.reason === "clock")).toHaveLength(1);
  },
);

scenario("a clock that is set back by hours is alerted, and no slot runs a second time", async (box) => {
  box.config(notify() + PULSE);
  await serveAhead(box, "3h");
  const [slots, runs] = [schedulePositions(box), await history(box)];

  const serve = await box.serve();
  await untilAlert(box, "failed", "clock");

  expect(await clockWarnings(box)).toHaveLength(1);
  await end(serve);
  expect([schedulePositions(box), await history(box)]).toEqual([slots, runs]);
});

scenario("a `harness run` whose clock is two years past the last record prunes no history", async (box) => {
  box.config(`[daemon]\nhistory = "30d"\n${shell("job", "true")}`);
  await box.run(["run", "job"]);
  passTime(box, TWO_YEARS);

  await box.run(["run", "job"]);

  expect(await history(box)).toHaveLength(2);
});
