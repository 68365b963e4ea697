import { binaryOf } from "../support/released.ts";
import { until } from "../support/wait.ts";
import { compiled, fleetConfig, harness, idleSchedule, withBoxes } from "./fleet.ts";
import { cpuMs, median, report, rssMb, timeCommands } from "./measure.ts";
import { startPm2 } from "./pm2.ts";

const SETTLE_MS = 60_000;
const IDLE_MS = 120_000;
const FIRINGS = 31;
const FIRST_RELEASE = "dbcc578";

export const idle = () =>
  withBoxes([fleetConfig(100), fleetConfig(100)], async (box, other) => {
    const script = box.script("nothing", "true");
    const pm2 = startPm2(
      box,
      Array.from({ length: 100 }, (_, index) => ({ script, schedule: idleSchedule(index) })),
    );
    const floor = box.start([], { program: [await compiled(box, "setInterval(() => {}, 5000);")] });
    const first = await other.serve([], { program: [await binaryOf(FIRST_RELEASE)] });
    const pids = [(await box.serve()).pid, pm2.pid, floor.pid, first.pid];

    await Bun.sleep(SETTLE_MS);
    const before = pids.map(cpuMs);
    await Bun.sleep(IDLE_MS);
    const cpu = pids.map((pid, index) => ((cpuMs(pid) - before[index]) / IDLE_MS) * 10_000);
    const rss = pids.map(rssMb);
    const list = timeCommands([harness(box, "list", "--json"), pm2.command("jlist")]);

    report(
      "`list --json`, 100 schedules, serve up",
      "ms",
      list[0],
      ["pm2", list[1]],
      "≤ 0.1×",
      (ratio) => ratio <= 0.1,
    );
    report("Idle RSS, 100 schedules", "MB", rss[0], ["pm2", rss[1]], "≤ 0.55×", (ratio) => ratio <= 0.55);
    report("Idle RSS, 100 schedules", "MB", rss[0], [FIRST_RELEASE, rss[3]], "≤ 1.1×", (ratio) => ratio <= 1.1);
    report("Idle CPU per 10 s", "ms", cpu[0], ["pm2", cpu[1]], "≤ 1×", (ratio) => ratio <= 1);
    report("Idle CPU per 10 s", "ms", cpu[0], [FIRST_RELEASE, cpu[3]]);
    report("Idle CPU per 10 s", "ms", cpu[0], ["empty program with serve's timer", cpu[2]]);
  });

/** The two fire the same script on alternate seconds, and it notes the time. */
export const latency = () =>
  withBoxes(['[harness.tick]\ncommand = ["ours"]\nschedule = "0-59/2 * * * * *"'], async (box) => {
    const [, theirs] = ["ours", "theirs"].map((name) => box.script(name, `date +%N >> ${box.path(`${name}.log`)}`));
    startPm2(box, [{ script: theirs, schedule: "1-59/2 * * * * *" }]);
    await box.serve();

    // pm2 also runs an app once when it is added.
    const delays = (name) =>
      box
        .read(`${name}.log`)
        .trim()
        .split("\n")
        .slice(2)
        .map((nanoseconds) => Number(nanoseconds) / 1e6);
    await until(
      "both have fired enough",
      () => Math.min(delays("ours").length, delays("theirs").length) >= FIRINGS,
      120_000,
    );
    report(
      "Due time to the child's first act",
      "ms",
      median(delays("ours")),
      ["pm2", median(delays("theirs"))],
      "≤ 2×",
      (ratio) => ratio <= 2,
    );
  });
