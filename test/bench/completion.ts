import { fleetConfig, harness, withBoxes } from "./fleet.ts";
import { report, timeCommands } from "./measure.ts";

export const completion = () =>
  withBoxes([fleetConfig(100)], async (box) => {
    const compile = { outfile: box.path("empty"), autoloadDotenv: false, autoloadBunfig: false };
    await Bun.build({ entrypoints: [box.write("empty.ts", "")], compile, format: "esm", minify: true, bytecode: true });

    const [tab, empty] = timeCommands(
      [harness(box, "__complete", "--", "bash", "harness run job-", "job-"), { argv: [compile.outfile], env: box.env }],
      101,
    );
    report("A Tab completion, 100 names", "ms", tab, ["empty program", empty], "≤ 5×", (ratio) => ratio <= 5);
  });
