/** What the verbs say about a runner and its runs. */
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { Repository } from "../support/repository.ts";
import { Pane } from "../support/tmux.ts";
import { Gate } from "./gate.ts";
import { eventually, onCluster, output, sh } from "./support.ts";

/**
 * A `pod` that no node can take until `release` has put its neighbour on node1. Only the scheduler reads this rule.
 * A new label on the node would not do: a kubelet that hears of the Pod before the label rejects the Pod.
 */
function heldBack({ namespace: run }) {
  const term = {
    topologyKey: "kubernetes.io/hostname",
    namespaces: ["default"],
    labelSelector: { matchLabels: { run } },
  };
  return {
    pod: { spec: { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } } },
    release: () =>
      output(["kubectl", "run", run, "--image=local.test/pause:1", '--overrides={"spec":{"nodeName":"node1"}}']),
  };
}

onCluster(
  "list, runs and the dashboard say why a run is pending and then where it is, and logs follows it",
  async (box) => {
    const gate = new Gate(box);
    const { pod, release } = heldBack(box);
    box.configure({ job: { command: sh(`echo early; ${gate.wait}; echo late`) } }, { pod });
    const dashboard = new Pane(box, [], { columns: 160 });
    const expectShown = async (text) => {
      await dashboard.shows(text);
      for (const verb of ["list", "runs"]) expect((await box.run([verb])).stdout).toContain(text);
    };
    await box.serve();
    await box.run(["trigger", "job"]);

    await box.untilRecord(1, (run) => /Unschedulable.*pod affinity rules/.test(run.pending));
    await expectShown("Unschedulable");

    await release();
    await gate.untilWaiting();
    const [{ metadata }] = await box.pods();
    const run = await box.untilRecord(1, ({ pending }) => pending === null);
    expect(run).toMatchObject({ outcome: "running", runner: "fleet", location: `pod ${metadata.name} on node1` });
    await expectShown("node1");

    const logs = box.start(["logs", "job", "--follow"]);
    await eventually("the first line is shown", () => logs.stdout.includes("early"));
    gate.letThrough();
    expect(await logs.done).toMatchObject({ code: 0, stdout: expect.stringMatching(/early\n.*late\n/) });
  },
);

onCluster("a dry run prints a Pod that the API server takes, and makes none", async (box) => {
  box.configure({ job: { command: ["true"] } }, { pod: { metadata: { labels: { team: "night" } } } });

  const { pod } = await box.json(["run", "job", "--dry-run"]);

  expect(pod).toMatchObject({ kind: "Pod", metadata: { labels: { team: "night" } } });
  expect(await box.kubectl(["create", "--dry-run=server", "-f", "-"], JSON.stringify(pod))).toContain("created");
  expect((await box.run(["run", "job", "--dry-run"])).stdout).toContain("image: local.test/tools:1");
  expect(await box.pods()).toEqual([]);
});

const errors = async (box) =>
  (await box.json(["doctor"])).checks.filter(({ status }) => status === "error").map(({ message }) => message);
const ONLY_IN_THE_IMAGE = { job: { command: ["busybox", "true"] } };

onCluster("doctor passes a sound runner, and leaves no Pod", async (box) => {
  box.configure(ONLY_IN_THE_IMAGE);

  expect(await errors(box)).toEqual([]);
  expect((await box.run(["doctor"])).stdout).toContain("local.test/tools:1");
  await box.untilNoPods();
});

const neverPull = { spec: { containers: [{ name: "run", imagePullPolicy: "Never" }] } };
const inWorktree = (box) => ({ job: { command: ["true"], workdir: new Repository(box).path, worktree: true } });

async function dropExec(box) {
  await box.kubectl(["patch", "role", "harness", "--type=json", "-p", '[{"op":"remove","path":"/rules/1"}]']);
  const rights = ["auth", "can-i", "--list", `--as=system:serviceaccount:${box.namespace}:harness`];
  await eventually("the right is gone", async () => !(await box.kubectl(rights)).includes("pods/exec"));
}

for (const [fault, words, runner, spoil] of [
  ["kubectl", /kubectl/, {}, (box) => rmSync(box.path(".tools/kubectl"))],
  ["context", /elsewhere/, { context: "elsewhere" }],
  ["right", /pods\/exec/, {}, dropExec],
  ["image", /missing:1/, { image: "local.test/missing:1", pod: neverPull }],
  ["git in the image", /git/, {}, (box) => box.configure(inWorktree(box), { image: "local.test/pause:1" })],
  ["agent in the image", /claude/, {}, (box) => box.configure({ job: { harness: "claude-code", prompt: "go" } })],
])
  onCluster(`doctor reports a missing ${fault}`, async (box) => {
    box.configure(ONLY_IN_THE_IMAGE, runner);
    await spoil?.(box);

    expect(await errors(box)).toEqual([expect.stringMatching(words)]);
    await box.untilNoPods();
  });
