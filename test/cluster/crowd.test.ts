import { expect } from "bun:test";
import { end, history } from "../support/night.ts";
import { seeded } from "../support/random.ts";
import { Repository } from "../support/repository.ts";
import { Sender, untilEnded, webhookTable } from "../support/webhooks.ts";
import { Gate } from "./gate.ts";
import { eventually, onCluster, sh } from "./support.ts";

const [EVENTS, AT_ONCE, KILLS] = [50, 20, 10];
const ids = Array.from({ length: EVENTS }, (_, index) => index + 1);
const ascending = (numbers) => numbers.toSorted((a, b) => a - b);

onCluster("50 events become 50 runs, 20 at once on both nodes, each once, through ten kills of serve", async (box) => {
  const [repo, gate, sender, random] = [new Repository(box), new Gate(box), new Sender(box), seeded(14)];
  const job = {
    command: sh(`cat >>payload; echo before; ${gate.wait}; echo after`),
    triggers: ["webhook.ci"],
    workdir: "~/repo",
    worktree: true,
    max_parallel: AT_ONCE,
    keep_runs: EVENTS,
  };
  box.configure({ job }, { max_concurrent: EVENTS, cpu: "20m", more: sender.server + webhookTable("ci", "github") });
  let serve = await sender.serve(box);
  let [kills, mostAtOnce] = [0, 0];
  const killServe = async () => {
    expect((await end(serve, "SIGKILL")).stderr).toBe("");
    kills++;
    serve = await sender.serve(box);
  };
  const letThrough = (count) => {
    mostAtOnce = Math.max(mostAtOnce, gate.waiting.length);
    gate.letThrough(gate.waiting.slice(0, count));
  };

  for (const id of ids) expect((await sender.github("ci", `event ${id}`)).json.runs).toEqual([id]);
  // While Pods are being made, while they are being filled, and while all are at work.
  await eventually("there is a Pod", async () => (await box.pods()).length > 0);
  await killServe();
  await gate.untilWaiting(1);
  await killServe();
  await gate.untilWaiting(AT_ONCE);
  const pods = await box.pods();
  expect(ascending(pods.map((pod) => Number(pod.metadata.labels["harness/run"])))).toEqual(ids.slice(0, AT_ONCE));
  expect(new Set(pods.map((pod) => pod.spec.nodeName))).toEqual(new Set(["node1", "node2"]));
  await killServe();
  // The rest fall anywhere among runs that end, come home and start.
  while (kills < KILLS) {
    await gate.untilWaiting(5);
    letThrough(5);
    await Bun.sleep(random.between(0, 4000));
    await killServe();
  }
  await eventually("every run has started", () => {
    letThrough(EVENTS);
    return new Set(gate.arrivals).size === EVENTS;
  });
  await untilEnded(box, EVENTS, 120_000);

  const runs = await history(box);
  expect(runs.map(({ id, outcome, message, answer }) => ({ id, outcome, message, answer }))).toEqual(
    ids.map((id) => ({ id, outcome: "success", message: null, answer: "before\nafter" })),
  );
  expect(ascending(gate.arrivals)).toEqual(ids);
  expect(mostAtOnce).toBe(AT_ONCE);
  expect(runs.map((run) => repo.git("show", `${run.branch}:payload`))).toEqual(ids.map((id) => `event ${id}`));
  expect(repo.branches()).toHaveLength(EVENTS + 1);
  await box.untilNoPods();
  expect(await box.kubectl(["get", "secrets", "-o", "name"])).toBe("");
});
