/** What may change here while a run is in its Pod. */
import { expect } from "bun:test";
import { renameSync, rmSync } from "node:fs";
import { alterStore, end } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { streamFixture } from "../support/sandbox.ts";
import { Gate } from "./gate.ts";
import { eventually, onCluster, output, sh } from "./support.ts";

/** Starts the job under a serve, and kills that once `isReady` has resolved. */
async function orphan(box, isReady) {
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await isReady();
  await end(serve, "SIGKILL");
}

onCluster("a run that waits on a quota outlives a reboot here, and starts once there is room", async (box) => {
  await box.kubectl(["create", "quota", "full", "--hard=pods=0"]);
  box.configure({ job: { command: ["echo", "started"] } });
  const { pod } = await box.json(["run", "job", "--dry-run"]);
  const tryPod = () => box.kubectl(["create", "--dry-run=server", "-f", "-"], JSON.stringify(pod)).catch(String);
  await eventually("the quota is enforced", async () => (await tryPod()).includes("exceeded quota"));
  await orphan(box, () => box.untilRecord(1, ({ pending }) => /exceeded quota/.test(pending)));
  alterStore(box, "UPDATE runs SET started_at = 1");

  await box.kubectl(["delete", "quota", "full"]);
  await box.serve();

  expect(await box.untilRecord(1)).toMatchObject({ outcome: "success", answer: "started" });
  await box.untilNoPods();
});

onCluster("a run stays in its namespace when the context, which named none, is given another", async (box) => {
  const gate = new Gate(box);
  box.write(".kube/config", await Bun.file(process.env.KUBECONFIG).text(), 0o600);
  const config = (...args) => output(["kubectl", `--kubeconfig=${box.path(".kube/config")}`, "config", ...args]);
  await config("set-context", "--current", "--namespace=");
  box.configure({ job: { command: sh(gate.wait), retries: 1, retry_delay: 0 } });
  await orphan(box, () => gate.untilWaiting());

  await config("set-context", "--current", `--namespace=${box.namespace}`);
  await box.serve();
  gate.letThrough();

  expect(await box.untilRecord(1)).toMatchObject({ outcome: "success" });
  expect(gate.arrivals).toEqual([1]);
});

onCluster("an agent's work comes home though the config has lost its env", async (box) => {
  const gate = new Gate(box);
  const repository = new Repository(box);
  const stream = await Bun.file(streamFixture("claude-success")).text();
  const claude = `#!/bin/sh\necho kept >kept.txt; ${gate.wait}\ncat <<'END'\n${stream}\nEND\n`;
  const job = {
    harness: "claude-code",
    prompt: "go",
    auto_accept: true,
    workdir: repository.path,
    worktree: true,
    worktree_setup: sh('printf %s "$SCRIPT" >/tmp/claude; chmod +x /tmp/claude'),
  };
  box.configure({ job: { ...job, env: { PATH: "/tmp:/bin", SCRIPT: claude } } });
  await orphan(box, () => gate.untilWaiting());

  box.configure({ job });
  await box.serve();
  gate.letThrough();

  const run = await box.untilRecord(1);
  // The answer cannot be masked without that env, which fails the run.
  expect(run).toMatchObject({ outcome: "failed", reason: "no_answer", review: "waiting" });
  expect(repository.workOf(run)).toEqual(["A\tkept.txt"]);
  await box.untilNoPods();
});

onCluster("a run waits for a kubectl that has gone missing, and its stop is sent once that is back", async (box) => {
  const gate = new Gate(box);
  box.configure({ job: { command: sh(`echo begun; ${gate.wait}`) } });
  await orphan(box, () => gate.untilWaiting());
  renameSync(box.path(".tools/kubectl"), box.path("kubectl"));

  await box.serve();
  await box.untilRecord(1, ({ pending }) => /out of reach.*kubectl.*not found/.test(pending));
  const stop = box.start(["stop", "job"]);
  renameSync(box.path("kubectl"), box.path(".tools/kubectl"));

  await stop.done;
  expect(await box.untilRecord(1)).toMatchObject({ outcome: "cancelled", reason: "operator" });
  await box.untilNoPods();
});

onCluster("a run whose journal is gone is lost, and its Pod is deleted", async (box) => {
  const gate = new Gate(box);
  box.configure({ job: { command: sh(gate.wait) } });
  await orphan(box, () => gate.untilWaiting());
  rmSync(`${box.state}/runs/1/journal.json`);

  await box.serve();

  expect(await box.untilRecord(1)).toMatchObject({ outcome: "interrupted", reason: "lost" });
  await box.untilNoPods();
  expect(gate.arrivals).toEqual([1]);
});

onCluster("a Pod that has passed its deadline while no serve lived makes a lost run", async (box) => {
  const gate = new Gate(box);
  box.configure({ job: { command: sh(gate.wait) } });
  await orphan(box, () => gate.untilWaiting());
  const pod = `pod/${(await box.pods())[0].metadata.name}`;
  await box.kubectl(["patch", pod, "--patch", '{"spec": {"activeDeadlineSeconds": 1}}']);
  await box.kubectl(["wait", pod, "--for=jsonpath={.status.phase}=Failed", "--timeout=120s"]);

  await box.serve();

  const lost = { outcome: "interrupted", reason: "lost", message: expect.stringContaining("DeadlineExceeded") };
  expect(await box.untilRecord(1)).toMatchObject(lost);
  await box.untilNoPods();
});
