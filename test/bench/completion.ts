import { compiled, fleetConfig, harness, withBoxes } from "./fleet.ts";
import { report, timeCommands } from "./measure.ts";

export const completion = () =>
  withBoxes([fleetConfig(100)], async (box) => {
    const reference = await compiled(box, "");
    const [tab, empty] = timeCommands(
      [harness(box, "__complete", "--", "bash", "harness run job-", "job-"), { argv: [reference], env: box.env }],
      101,
    );
    report("A Tab completion, 100 names", "ms", tab, ["empty program", empty], "≤ 5×", (ratio) => ratio <= 5);
  });
