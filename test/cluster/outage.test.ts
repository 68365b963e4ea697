/** These cut node2 off, so nothing else may use the cluster meanwhile. */
import { expect } from "bun:test";
import { connect, createServer } from "node:net";
import { end, history } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { Gate } from "./gate.ts";
import { eventually, onCluster, output, sh, TEST_ADDRESS } from "./support.ts";

const CUT_MS = 90_000;
const inWorktree = { workdir: "~/repo", worktree: true, retries: 1, retry_delay: 0 };
const outcomes = async (box) => (await history(box)).map((run) => run.outcome);

onCluster("runs on a node that is cut off for 90 s end well, and are not doubled", async (box) => {
  const [repo, gate] = [new Repository(box), new Gate(box)];
  const untilCut = `${gate.arrive}; echo before; while ${gate.ping}; do sleep 1; done; echo during | tee work`;
  const jobs = {
    "ends-meanwhile": { command: sh(untilCut), check: ["test", "-s", "work"], ...inWorktree },
    "goes-on": { command: sh(`${untilCut}; until ${gate.ping}; do sleep 1; done; echo after`), ...inWorktree },
    stopped: { command: sh(`${untilCut}; sleep 600`), ...inWorktree },
  };
  box.configure(jobs, { pod: { spec: { nodeName: "node2" } } });
  const serve = await box.serve();
  for (const name of Object.keys(jobs)) await box.run(["trigger", name]);
  await eventually("all are at work", () => gate.arrivals.length === 3);
  const uids = async () => (await box.pods()).map((pod) => pod.metadata.uid);
  const podsBefore = await uids();

  await output(["ip", "link", "set", "node2", "down"]);
  try {
    const cut = Bun.sleep(CUT_MS);
    await box.kubectl(["wait", "node/node2", "--for=condition=Ready=Unknown", "--timeout=120s"]);
    // A successor that has never reached these Pods must not take them for dead either.
    await end(serve, "SIGKILL");
    await box.serve();
    box.start(["stop", "stopped"]);
    await cut;
    expect(await outcomes(box)).toEqual(["running", "running", "running"]);
    expect(await uids()).toEqual(podsBefore);
  } finally {
    await output(["ip", "link", "set", "node2", "up"]);
  }

  const runs = await Promise.all([1, 2, 3].map((id) => box.untilRecord(id)));
  expect(runs).toMatchObject([
    { outcome: "success", answer: "before\nduring", pending: null },
    { outcome: "success", answer: "before\nduring\nafter", pending: null },
    { outcome: "cancelled", reason: "operator" },
  ]);
  for (const run of runs) expect(repo.workOf(run)).toEqual(["A\twork"]);
  await box.untilNoPods();
  expect(gate.arrivals.toSorted()).toEqual([1, 2, 3]);
  expect(await history(box)).toHaveLength(3);
});

/** Puts a relay between Harness and the API server. While it is down it drops every connection, and counts them. */
async function relayApi(box) {
  const sockets = new Set();
  const relay = {
    isUp: true,
    dropped: 0,
    cut() {
      Object.assign(relay, { isUp: false, dropped: 0 });
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer((client) => {
    if (!relay.isUp) {
      relay.dropped++;
      return client.destroy();
    }
    const api = connect(6443, TEST_ADDRESS);
    for (const [from, to] of [
      [client, api],
      [api, client],
    ]) {
      sockets.add(from);
      from.on("error", () => to.destroy()).pipe(to);
    }
  });
  await new Promise((resolve) => server.listen(0, TEST_ADDRESS, resolve));
  box.onDispose(() => {
    relay.cut();
    server.close();
  });
  box.write(".kube/config", box.read(".kube/config").replace(":6443", `:${server.address().port}`));
  return relay;
}

onCluster("a run outlasts an API server that cannot be reached, at its start and at its end", async (box) => {
  const [repo, gate, relay] = [new Repository(box), new Gate(box), await relayApi(box)];
  const job = { command: sh(`echo before; ${gate.wait}; echo after | tee work`), ...inWorktree };
  box.configure({ job }, { pod: { spec: { nodeName: "node1" } } });
  await box.serve();

  relay.cut();
  await box.run(["trigger", "job"]);
  await box.untilRecord(1, (run) => run.pending && relay.dropped > 0);
  relay.isUp = true;
  await gate.untilWaiting();
  relay.cut();
  gate.letThrough();
  await eventually("serve has tried many times", () => relay.dropped >= 20);
  expect(await outcomes(box)).toEqual(["running"]);
  relay.isUp = true;

  const run = await box.untilRecord(1);
  expect(run).toMatchObject({ outcome: "success", answer: "before\nafter" });
  expect(repo.workOf(run)).toEqual(["A\twork"]);
  await box.untilNoPods();
  expect(gate.arrivals).toEqual([1]);
});
