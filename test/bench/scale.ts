import { DatabaseSync } from "node:sqlite";
import { Store } from "../../src/store/store.ts";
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

/** A run every 30 s up to now, over 20 harnesses, one in ten a failure. A million reach back 347 days. */
function fillHistory(box, count) {
  Store.open(box.state).close();
  const db = new DatabaseSync(`${box.state}/harness.db`);
  db.prepare(
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1),
                    t(i, at) AS (SELECT i, CAST(?2 - (?1 - i) * 30000 AS INTEGER) FROM n)
     INSERT INTO runs (harness, trigger, outcome, reason, due_at, started_at, ended_at, changed_at, answer, cost_usd)
     SELECT 'job-' || (i % 20), 'schedule', iif(i % 11, 'success', 'failed'), iif(i % 11, NULL, 'exit'),
            at - 9000, at - 9000, at, at, 'Nothing needs attention today.', 0.04 FROM t`,
  ).run(count, Date.now());
  db.close();
}

export const history = () =>
  withBoxes([fleetConfig(20), fleetConfig(20)], async (...boxes) => {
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
