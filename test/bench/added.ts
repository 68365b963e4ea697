import { openWorker } from "../../src/commands/client/engine.ts";
import { Catalog } from "../../src/config/catalog.ts";
import { loadMain } from "../../src/config/read/load.ts";
import { claim } from "../../src/queue/claim.ts";
import { add, backlog } from "../support/backlog.ts";
import { end } from "../support/night.ts";
import { until } from "../support/wait.ts";
import { harness, withBoxes } from "./fleet.ts";
import { median, report, timeCommands } from "./measure.ts";

const DRAINED = 20;

async function fill(box, count) {
  backlog(box, { tasks: ["max_queued = 20000"] });
  const list = Array.from({ length: count }, (_, index) => `- Task ${index}\n`).join("");
  const { code, stderr } = await add(box, "--list", box.write("list.md", list));
  if (code !== 0) throw new Error(stderr);
}

/** A claim is too short to see from outside, so it is made in this process, on the binary's store, and undone. */
async function timeClaims(boxes) {
  const catalogFor = (box) => new Catalog(loadMain({ config: box.configPath, isDefault: true, isExplicit: false }), []);
  const workers = await Promise.all(boxes.map((box) => openWorker(box.state, catalogFor(box))));
  const times = workers.map(() => []);
  const undo = new Error("undo");
  for (let round = 0; round < 1000; round++) {
    try {
      workers[round % 2].transactor.transact((tx) => {
        const start = performance.now();
        const started = claim(tx, { isLive: () => true, takesLines: true });
        times[round % 2].push(1000 * (performance.now() - start));
        throw started.length === 1 ? undo : new Error(`the claim started ${started.length} tasks`);
      });
    } catch (error) {
      if (error !== undo) throw error;
    }
  }
  for (const { transactor } of workers) transactor.store.close();
  return times.map(median);
}

/** The median time from one task's start to the next one's. */
async function timeTurns(box) {
  const serve = await box.serve();
  await until("serve has worked through some", () => box.has(`${box.state}/runs/${DRAINED + 1}`));
  await end(serve);
  const starts = [];
  for (let id = 1; id <= DRAINED; id++)
    starts.push(Date.parse((await box.json(["describe", `${id}`])).last_run.started_at));
  return median(starts.slice(1).map((time, at) => time - starts[at]));
}

export const added = () =>
  withBoxes(["", ""], async (...boxes) => {
    await fill(boxes[0], 10_000);
    await fill(boxes[1], 100);
    const adding = (box) => {
      const { argv, env } = harness(box, "add");
      return { argv: ["sh", "-c", 'exec "$@" "Task of $$"', "sh", ...argv], env, cwd: box.path("repo") };
    };
    const figures = [
      ["A claim", "µs", await timeClaims(boxes)],
      ["`add`", "ms", timeCommands(boxes.map(adding))],
      ["A whole task under serve", "ms", [await timeTurns(boxes[0]), await timeTurns(boxes[1])]],
    ];
    for (const [work, unit, [many, few]] of figures)
      report(`${work}, 10,000 tasks queued`, unit, many, ["100", few], "≤ 1.5×", (ratio) => ratio <= 1.5);
  });
