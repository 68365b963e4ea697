/** The manifests of docs/example/kubernetes. Every other test runs under its rbac.yaml. */
import { expect } from "bun:test";
import { chmodSync, chownSync, copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, ROOT } from "../support/programs.ts";
import { Gate } from "./gate.ts";
import { AGENT_IMAGE, eventually, onCluster, sh, TEST_ADDRESS } from "./support.ts";

const EXAMPLE = join(ROOT, "docs/example/kubernetes");
const manifests = () => Bun.YAML.parse(readFileSync(join(EXAMPLE, "serve.yaml"), "utf8"));

onCluster("the API server takes the manifests with no warning, and Harness takes their config", async (box) => {
  await box.kubectl(["label", "namespace", box.namespace, "pod-security.kubernetes.io/warn=restricted"]);
  await box.kubectl(["delete", "-f", join(EXAMPLE, "rbac.yaml")]);

  const made = await box.kubectl([
    "create",
    "--dry-run=server",
    "--validate=strict",
    "--warnings-as-errors",
    "-f",
    EXAMPLE,
  ]);

  expect(made.match(/^\w+/gm)).toEqual(["serviceaccount", "role", "rolebinding", "configmap", "statefulset"]);
  box.config(manifests()[0].data["harness.toml"]);
  expect(await box.json(["validate"])).toEqual({ ok: true, problems: [] });
});

/** Applies serve.yaml with the box's config, making up for what this cluster lacks: a registry, Services and storage. */
async function deployServe(box) {
  const disk = box.path("disk");
  mkdirSync(`${disk}/bin`, { recursive: true });
  chownSync(disk, 1000, 1000);
  for (const [name, from] of Object.entries({ harness: BINARY, kubectl: Bun.which("kubectl") })) {
    copyFileSync(from, `${disk}/bin/${name}`);
    chmodSync(`${disk}/bin/${name}`, 0o755);
  }
  const volume = {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: box.namespace },
    spec: { capacity: { storage: "20Gi" }, accessModes: ["ReadWriteOnce"], hostPath: { path: disk } },
  };
  const [config, set] = manifests();
  config.data["harness.toml"] = box.read(box.configPath);
  const [container] = set.spec.template.spec.containers;
  container.image = AGENT_IMAGE;
  container.readinessProbe.periodSeconds = 2;
  container.env.push(
    { name: "PATH", value: "/home/harness/bin:/bin" },
    { name: "KUBERNETES_SERVICE_HOST", value: TEST_ADDRESS },
    { name: "KUBERNETES_SERVICE_PORT", value: "6443" },
  );
  await box.kubectl(
    ["create", "-f", "-"],
    JSON.stringify({ apiVersion: "v1", kind: "List", items: [volume, config, set] }),
  );
  box.onDispose(() => box.kubectl(["delete", "statefulset", "harness", "--cascade=foreground"]));
}

onCluster("serve runs in the cluster, and its next Pod adopts the runs of the last", async (box) => {
  const gate = new Gate(box);
  box.configure({ job: { command: sh(`echo before; ${gate.wait}; echo after`) } });
  await deployServe(box);
  const harness = (...args) => box.kubectl(["exec", "harness-0", "--", "harness", ...args]);
  await eventually("serve is ready", () => box.kubectl(["wait", "pod/harness-0", "--for=condition=Ready"]));
  await harness("trigger", "job");
  await gate.untilWaiting();

  await box.kubectl(["delete", "pod", "harness-0"]);
  gate.letThrough();

  const runs = await eventually("the run has ended", async () => {
    const all = JSON.parse(await harness("runs", "--json"));
    return all[0].ended_at && all;
  });
  expect(runs).toMatchObject([{ outcome: "success", answer: "before\nafter" }]);
  expect(gate.arrivals).toEqual([1]);
  await eventually("only serve's Pod is left", async () => (await box.pods()).length === 1);
});
