import { until } from "../support/wait.ts";
import { compiled, fleetConfig, harness, idleSchedule, withBoxes } from "./fleet.ts";
import { cpuMs, median, report, rssMb, timeCommands } from "./measure.ts";
import { startPm2 } from "./pm2.ts";

const SETTLE_MS = 60_000;
/** Idle CPU differs much from one minute to the next, and RSS from one start to the next, so each is a median. */
const SERVES = 5;
const IDLE_MS = 120_000;
const FIRINGS = 31;

export const idle = () =>
  withBoxes(Array(SERVES).fill(fleetConfig(100)), async (...boxes) => {
    const sides = { ours: [], pm2: [], floor: [] };
    const timer = await compiled(boxes[0], "setInterval(() => {}, 5000);");
    const daemons = [];
    for (const box of boxes) {
      const script = box.script("nothing", "true");
      const apps = Array.from({ length: 100 }, (_, index) => ({ script, schedule: idleSchedule(index) }));
      daemons.push(startPm2(box, apps));
      sides.pm2.push(daemons.at(-1).pid);
      sides.floor.push(box.start([], { program: [timer] }).pid);
      sides.ours.push((await box.serve()).pid);
    }

    await Bun.sleep(SETTLE_MS);
    const before = new Map(Object.values(sides).flatMap((pids) => pids.map((pid) => [pid, cpuMs(pid)])));
    await Bun.sleep(IDLE_MS);
    const measured = (measure) => Object.values(sides).map((pids) => pids.map(measure));
    const cpu = measured((pid) => ((cpuMs(pid) - before.get(pid)) / IDLE_MS) * 10_000);
    const rss = measured(rssMb);
    const [ours, theirs] = timeCommands([harness(boxes[0], "list", "--json"), daemons[0].command("jlist")]);

    const range = (values) => `${Math.min(...values).toFixed(1)} to ${Math.max(...values).toFixed(1)}`;
    const beside = (name, own, other) => [`${name}: ${range(other)}; Harness: ${range(own)}`, median(other)];
    report("`list --json`, 100 schedules, serve up", "ms", ours, ["pm2", theirs], "≤ 0.1×", (ratio) => ratio <= 0.1);
    report("Idle RSS, 100 schedules", "MB", median(rss[0]), beside("pm2", ...rss), "≤ 0.7×", (ratio) => ratio <= 0.7);
    report("Idle CPU per 10 s", "ms", median(cpu[0]), beside("pm2", ...cpu), "≤ 1×", (ratio) => ratio <= 1);
    report("Idle CPU per 10 s", "ms", median(cpu[0]), beside("empty program with serve's timer", cpu[0], cpu[2]));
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
