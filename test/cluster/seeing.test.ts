/** What the verbs say about a runner and its runs. */
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { Repository } from "../support/repository.ts";
import { Pane } from "../support/tmux.ts";
import { Gate } from "./gate.ts";
import { eventually, onCluster, sh } from "./support.ts";

onCluster(
  "list, runs and the dashboard say why a run is pending and then where it is, and logs follows it",
  async (box) => {
    const gate = new Gate(box);
    const pod = { spec: { nodeSelector: { [box.namespace]: "yes" } } };
    box.configure({ job: { command: sh(`echo early; ${gate.wait}; echo late`) } }, { pod });
    const dashboard = new Pane(box, [], { columns: 160 });
    const expectShown = async (text) => {
      await dashboard.shows(text);
      for (const verb of ["list", "runs"]) expect((await box.run([verb])).stdout).toContain(text);
    };
    await box.serve();
    await box.run(["trigger", "job"]);

    await box.untilRecord(1, (run) => /Unschedulable.*node affinity\/selector/.test(run.pending));
    await expectShown("Unschedulable");

    await box.kubectl(["label", "node", "node1", `${box.namespace}=yes`]);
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
const dropExec = ["patch", "role", "harness", "--type=json", "-p", '[{"op":"remove","path":"/rules/1"}]'];

for (const [fault, words, runner, spoil] of [
  ["kubectl", /kubectl/, {}, (box) => rmSync(box.path(".tools/kubectl"))],
  ["context", /elsewhere/, { context: "elsewhere" }],
  ["right", /pods\/exec/, {}, (box) => box.kubectl(dropExec)],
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
