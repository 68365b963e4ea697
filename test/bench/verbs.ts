import { compiled, fleetConfig, harness, withBoxes } from "./fleet.ts";
import { report, timeCommands } from "./measure.ts";

/** Each verb, and for some the most times the empty program that it should take. */
const VERBS = [
  ["A Tab completion", ["__complete", "--", "bash", "harness run job-", "job-"], 4],
  ["`tasks`", ["tasks"], 4],
  ["`review`", ["review"], 4],
  ["`runs`", ["runs"]],
  ["`list`", ["list"]],
  ["`digest`", ["digest"]],
];

export const verbs = () =>
  withBoxes([fleetConfig(100)], async (box) => {
    // It fails for want of claude, and leaves a store with a record.
    await box.run(["run", "job-0"]);
    const reference = { argv: [await compiled(box, "")], env: box.env };
    const [empty, ...times] = timeCommands([reference, ...VERBS.map(([, args]) => harness(box, ...args))], 101);
    for (const [index, [name, , most]] of VERBS.entries()) {
      const work = `${name}, 100 schedules, serve down`;
      const target = most ? [`≤ ${most}×`, (ratio) => ratio <= most] : [];
      report(work, "ms", times[index], ["empty program", empty], ...target);
    }
  });
