import { afterAll, describe, expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { readFrames } from "../../src/kubernetes/frames.ts";
import { LogCopy } from "../../src/kubernetes/log-copy.ts";
import { manifestOf } from "../../src/kubernetes/manifest.ts";
import { podState } from "../../src/kubernetes/status.ts";

const folder = mkdtempSync(join(tmpdir(), "harness-kubernetes-"));
afterAll(() => rmSync(folder, { recursive: true }));

function write(text) {
  const path = join(folder, crypto.randomUUID());
  writeFileSync(path, text);
  return path;
}

describe("pod_file", () => {
  const podWith = (yaml) =>
    manifestOf(
      { image: "agents:1", cpu: "2", memory: "4Gi", secrets: ["keys"], podFile: write(yaml) },
      { name: "harness-1", labels: {}, deadlineMs: 1000 },
    );

  test("merges maps, merges items by name, adds the others, and removes what is null", () => {
    const { spec } = podWith(`\uFEFFspec:\r
  securityContext: { runAsUser: null }
  tolerations: [{ key: gpu, operator: Exists }]
  volumes: [{ name: key, secret: { secretName: key, defaultMode: 0400 } }]
  containers:
    - { name: database, image: "postgres:17", command: [postgres] }
    - { name: run, resources: { limits: { cpu: 3 } } }`);

    expect(spec.securityContext).not.toHaveProperty("runAsUser");
    expect(spec.securityContext.runAsNonRoot).toBe(true);
    expect(spec.tolerations.at(-1)).toEqual({ key: "gpu", operator: "Exists" });
    expect(spec.volumes.map(({ name }) => name)).toEqual(["harness", "key"]);
    expect(spec.volumes[1].secret.defaultMode).toBe(0o400);
    expect(spec.containers.map(({ image }) => image)).toEqual(["agents:1", "postgres:17"]);
    expect(spec.containers[0].resources.limits).toEqual({ memory: "4Gi", cpu: 3 });
  });

  test("may be empty, or say that it is a Pod", () => {
    expect(podWith("apiVersion: v1\nkind: Pod\n")).toEqual(podWith("# nothing yet\n"));
  });

  test.each([
    ["kind: Job", "sets kind, which is Harness's to set"],
    ["metadata: { name: mine }", "sets metadata.name"],
    ["metadata: { namespace: other }", "sets metadata.namespace"],
    ["spec: { restartPolicy: Always }", "sets spec.restartPolicy"],
    ["spec: { containers: [{ name: run, args: [a] }] }", "sets spec.containers.run.args"],
    ["- a list", "it is not a map"],
    ["spec:\n\tnodeName: a", "Tabs are not allowed as indentation at line 2"],
    ["kind: Pod\n---\nkind: Secret", "multiple documents"],
  ])("%j is refused", (yaml, cause) => {
    expect(() => podWith(yaml)).toThrow(cause);
  });
});

describe("a Pod's state", () => {
  const own = (state) => [{ name: "run", state }];
  const deleted = { deletionTimestamp: "2026-01-01T00:00:00Z" };

  test.each([
    [
      "being deleted, with no word from its node that it has ended",
      {
        metadata: deleted,
        spec: { nodeName: "a" },
        status: { phase: "Running", containerStatuses: own({ running: {} }) },
      },
      { state: "running", node: "a" },
    ],
    ["deleted before it ran", { metadata: deleted, status: { phase: "Pending" } }, { why: "it was deleted" }],
    [
      "evicted",
      { status: { phase: "Failed", reason: "Evicted", message: "The node was low on memory." } },
      { state: "ended", why: "Evicted: The node was low on memory.", isPastDeadline: false },
    ],
    [
      "out of memory, while a sidecar runs on",
      { status: { phase: "Running", containerStatuses: own({ terminated: { reason: "OOMKilled", exitCode: 137 } }) } },
      { state: "ended", why: "OOMKilled (exit code 137)" },
    ],
    ["past its deadline", { status: { phase: "Failed", reason: "DeadlineExceeded" } }, { isPastDeadline: true }],
    [
      "waiting for an init container's image",
      {
        status: {
          initContainerStatuses: [{ name: "first", state: { waiting: { reason: "ErrImagePull" } } }],
          containerStatuses: own({ waiting: { reason: "PodInitializing" } }),
        },
      },
      { state: "pending", why: "ErrImagePull" },
    ],
  ])("%s", (_, pod, expected) => {
    expect(podState(pod)).toMatchObject(expected);
  });
});

test("a step's output arrives whole, whatever it holds and however the connection splits it", async () => {
  const text = fc.oneof(fc.constantFrom("exit 0 0\n", "stdout 5\n", "\n"), fc.string({ unit: "binary", minLength: 1 }));
  const pieces = fc.array(fc.tuple(fc.constantFrom("stdout", "stderr"), text));
  const property = fc.asyncProperty(pieces, fc.integer({ min: 1, max: 40 }), async (sent, size) => {
    const frames = sent.map(([stream, body]) => `${stream} ${Buffer.byteLength(body)}\n${body}running\n`);
    const wire = Buffer.from(`${frames.join("")}exit 3 1\n`);
    const chunks = Array.from({ length: Math.ceil(wire.length / size) }, (_, n) =>
      wire.subarray(n * size, (n + 1) * size),
    );

    const heard = await Array.fromAsync(readFrames(chunks));

    for (const stream of ["stdout", "stderr"]) {
      const bytes = heard.flatMap((frame) => (frame.stream === stream ? [frame.bytes] : []));
      expect(Buffer.concat(bytes).toString()).toBe(
        sent.flatMap(([own, body]) => (own === stream ? body : [])).join(""),
      );
    }
    expect(heard.flatMap(({ report }) => report ?? [])).toEqual([...sent.map(() => "running"), "exit 3 1"]);
  });
  await fc.assert(property, { seed: 1 });
});

test("each line of a Pod's log is read once, through cuts of its copy and crashes at any point", () => {
  const lines = Array.from({ length: 400 }, (_, n) => `line ${n}\n`).join("");
  const moves = fc.array(
    fc.oneof(fc.integer({ min: 1, max: 300 }), fc.constantFrom("save", "cut", "crash", "cut, crash")),
    {
      size: "large",
    },
  );
  const property = fc.property(moves, (script) => {
    const path = write("");
    let saved = { position: { offset: 0, head: null }, read: "" };
    let now = structuredClone(saved);
    let log = new LogCopy(path, now.position);
    const receive = (bytes) => log.append(Buffer.from(lines.slice(log.received(), log.received() + bytes)));
    const readAll = () => {
      for (let text = log.read(false); text; text = log.read(false)) now.read += text;
    };
    for (const move of script) {
      if (typeof move === "number") receive(move);
      else if (move !== "crash") readAll();
      if (String(move).startsWith("cut")) log.cut(40);
      if (move === "save" || move === "cut") saved = structuredClone(now);
      if (String(move).endsWith("crash")) {
        now = structuredClone(saved);
        log = new LogCopy(path, now.position);
      }
    }
    receive(Infinity);
    readAll();

    expect(now.read).toBe(lines);
    expect(readFileSync(path, "utf8")).toEndWith("line 399\n");
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
