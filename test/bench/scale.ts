import { fillHistory } from "../support/store.ts";
import { fleetConfig, harness, withBoxes } from "./fleet.ts";
import { report, rssMb, timeCommands } from "./measure.ts";

export const schedules = () =>
  withBoxes([fleetConfig(10_000), fleetConfig(1000)], async (...boxes) => {
    const load = timeCommands(
      boxes.map((box) => harness(box, "validate")),
      5,
    );
    const serves = [await boxes[0].serve(), await boxes[1].serve()];
    const reload = timeCommands(
      boxes.map((box) => harness(box, "reload")),
      5,
    );
    await Bun.sleep(10_000);
    const rss = serves.map(({ pid }) => rssMb(pid));

    report("Load, 10,000 schedules", "ms", load[0], ["1,000", load[1]], "≤ 12×", (ratio) => ratio <= 12);
    report("Reload, 10,000 schedules", "ms", reload[0], ["1,000", reload[1]], "≤ 12×", (ratio) => ratio <= 12);
    report(
      "RSS after those reloads",
      "MB",
      rss[0],
      ["1,000", rss[1]],
      "≤ 12×, under 200 MB",
      (ratio) => ratio <= 12 && rss[0] < 200,
    );
  });

export const history = () =>
  withBoxes([fleetConfig(20), fleetConfig(20)], async (...boxes) => {
    // A verb that writes makes the store.
    for (const box of boxes) await box.run(["resume", "--all"]);
    fillHistory(boxes[0], 1_000_000);
    fillHistory(boxes[1], 1000);
    for (const verb of ["list", "runs", "digest"]) {
      const [many, few] = timeCommands(
        boxes.map((box) => harness(box, verb)),
        15,
      );
      report(`\`${verb}\`, a million past runs`, "ms", many, ["a thousand", few], "≤ 2×", (ratio) => ratio <= 2);
    }
  });
