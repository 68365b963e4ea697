/** What Kubernetes does to a run is told in its own words. */
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { end, history } from "../support/night.ts";
import { Gate } from "./gate.ts";
import { eventually, onCluster, sh } from "./support.ts";

const failedWith = (words) => ({ outcome: "failed", reason: "runner", message: expect.stringMatching(words) });
/** A busy kubelet must have tried the Pod by then, or the run ends before there is a cause to give. */
const TIME_TO_TRY = "45s";
const deletePods = (box) => box.kubectl(["delete", "pods", "--all", "--grace-period=1"]);

onCluster("a deleted Pod fails its run, and the retry gets a new one", async (box) => {
  const gate = new Gate(box);
  const command = sh(`[ $HARNESS_RUN_ID = 2 ] || ${gate.wait}`);
  box.configure({ job: { command, retries: 1, retry_delay: 0 } });
  const run = box.start(["run", "job"]);
  await gate.untilWaiting();

  await box.kubectl(["delete", "pods", "--selector=harness/run=1"]);

  expect(await run.done).toMatchObject({ code: 0 });
  expect(await history(box)).toMatchObject([failedWith(/deleted/), { outcome: "success", attempt: 2 }]);
  await box.untilNoPods();
});

onCluster("a Pod that is deleted while no serve lives is not made again", async (box) => {
  const gate = new Gate(box);
  box.configure({ job: { command: sh(gate.wait) } });
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await gate.untilWaiting();
  await end(serve, "SIGKILL");
  await deletePods(box);

  await box.serve();

  expect(await box.untilRecord(1)).toMatchObject(failedWith(/deleted/));
  expect([gate.arrivals, await box.pods()]).toEqual([[1], []]);
});

onCluster("an evicted Pod fails its run", async (box) => {
  const gate = new Gate(box);
  box.configure({ job: { command: sh(gate.wait) } });
  const run = box.json(["run", "job"]);
  await gate.untilWaiting();
  const [{ metadata }] = await box.pods();
  // Only then does the Pod linger, so that Harness is sure to find it and read why it ends.
  await eventually("the step is followed", () => box.kubectl(["exec", metadata.name, "--", "ls", "/harness/followed"]));

  await box.kubectl(
    ["create", "--raw", `/api/v1/namespaces/${box.namespace}/pods/${metadata.name}/eviction`, "-f", "-"],
    JSON.stringify({ apiVersion: "policy/v1", kind: "Eviction", metadata: { name: metadata.name } }),
  );

  expect(await run).toMatchObject(failedWith(/evict/i));
});

onCluster("a run that outgrows its memory fails as OOMKilled", async (box) => {
  box.configure({ job: { command: ["dd", "if=/dev/zero", "of=/dev/null", "bs=512M", "count=1"] } }, { memory: "64Mi" });

  expect(await box.json(["run", "job"])).toMatchObject(failedWith(/OOMKilled/));
  await box.untilNoPods();
});

onCluster("a step that is killed for another reason is not taken for out of memory", async (box) => {
  box.configure({ job: { command: sh("kill -KILL $$") } }, { memory: "64Mi" });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "failed", reason: "exit" });
  expect(run.message).not.toContain("OOM");
});

const neverPull = { spec: { containers: [{ name: "run", imagePullPolicy: "Never" }] } };
const asRoot = { spec: { securityContext: { runAsUser: 0, runAsNonRoot: false } } };

for (const [what, runner, words] of [
  ["a missing image", { image: "local.test/missing:1", pod: neverPull }, /ErrImageNeverPull.*missing:1/],
  ["a missing Secret", { secrets: ["absent"] }, /secret "absent" not found/],
  ["a Pod that the namespace refuses", { pod: asRoot }, /violates PodSecurity/],
  ["a namespace in which it has no rights", { namespace: "default" }, /forbidden/],
])
  onCluster(`${what} fails the run with its cause`, async (box) => {
    box.configure({ job: { command: ["true"] } }, { start_timeout: TIME_TO_TRY, ...runner });

    expect(await box.json(["run", "job"])).toMatchObject(failedWith(words));
    await box.untilNoPods();
  });

onCluster("an image that cannot be pulled fails the run with its cause", async (box) => {
  const registry = new URL(box.listen(() => new Response(null, { status: 404 }))).host;
  box.configure({ job: { command: ["true"] } }, { image: `${registry}/missing:1`, start_timeout: TIME_TO_TRY });

  expect(await box.json(["run", "job"])).toMatchObject(failedWith(/(ErrImagePull|ImagePullBackOff).*missing:1/));
  await box.untilNoPods();
});

onCluster("a request that no node can meet fails at start_timeout, and not at timeout", async (box) => {
  box.configure({ job: { command: ["true"], timeout: "1s" } }, { cpu: "4000", start_timeout: "10s" });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject(failedWith(/Unschedulable.*Insufficient cpu/));
  expect(Date.parse(run.ended_at) - Date.parse(run.started_at)).toBeGreaterThanOrEqual(10_000);
  await box.untilNoPods();
});

for (const [what, spoil, words] of [
  ["no kubeconfig", (box) => rmSync(box.path(".kube/config")), /^kubectl: .*context/],
  ["a kubectl that cannot start", (box) => box.write("bin/kubectl", "#!/no/such/shell\n", 0o755), /^kubectl: .*ENOENT/],
])
  onCluster(`${what} fails the run with its cause, and waits for no Pod`, async (box) => {
    box.configure({ job: { command: ["true"] } });
    spoil(box);

    expect(await box.json(["run", "job"])).toMatchObject(failedWith(words));
  });
