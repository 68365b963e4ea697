import { expect, test } from "bun:test";
import { loader, script } from "../support/config.ts";
import { job } from "../support/toml.ts";

const { box, loadClean, expectOnly } = loader();
const fleet = (more = "") => `[runner.fleet]\nimage = "example.org/agents:1"\n${more}\n`;

test("a harness runs on this machine, one run at a time, unless it says otherwise", () => {
  expect(loadClean(fleet() + script({})).harnesses[0]).toMatchObject({ runner: null, maxParallel: 1 });
});

test("a runner needs only an image", () => {
  expect(loadClean(fleet() + script({ runs_on: "fleet" })).harnesses[0].runner).toEqual({
    ...{ name: "fleet", image: "example.org/agents:1", context: null, namespace: null, cpu: null, memory: null },
    ...{ secrets: [], podFile: null, maxConcurrent: 10, startTimeoutMs: 600_000 },
  });
});

test("every key of a runner reaches its harness, and its pod_file is watched", () => {
  const podFile = box.write("pod.yaml", "spec: {}\n");
  const keys = `kind = "kubernetes"\ncontext = "work"\nnamespace = "agents"\ncpu = 2\nmemory = "4Gi"
secrets = ["agent-keys"]\npod_file = "pod.yaml"\nmax_concurrent = 50\nstart_timeout = "1m"`;
  const { harnesses, sources } = loadClean(fleet(keys) + script({ runs_on: "fleet", max_parallel: 20 }));
  expect(harnesses[0]).toMatchObject({
    maxParallel: 20,
    runner: {
      ...{ context: "work", namespace: "agents", cpu: "2", memory: "4Gi", secrets: ["agent-keys"] },
      ...{ podFile, maxConcurrent: 50, startTimeoutMs: 60_000 },
    },
  });
  expect(sources).toContain(podFile);
});

test.each([
  [fleet() + script({ runs_on: "flet" }), 'there is no runner "flet" Did you mean'],
  [fleet() + script({ runs_on: "fleet", sandbox: true }), "sandbox cannot stand beside runs_on"],
  [fleet() + job({ runs_on: "fleet" }), "runs_on"],
  [job({ max_parallel: 2 }), "max_parallel"],
  [script({ max_parallel: 2 }), "needs a worktree or a runner"],
  [script({ max_parallel: 0 }), "max_parallel"],
  [fleet() + script({ runs_on: "fleet", max_parallel: 2, memory: true }), "cannot stand beside memory"],
  ["[runner.fleet]\ncpu = 1\n", "needs image"],
  ['[runner]\nimage = "a"\n', "this runner has no name"],
  ['[runner.local]\nimage = "a"\n', "stands for this machine"],
  ['[runner.fleet]\nimage = "--privileged"\n', "the name of an image"],
  [fleet('memory = "512m"'), 'Did you mean "512Mi"?'],
  [fleet('cpu = "two"'), "a number of cores"],
  [fleet('namespace = "My Team"'), "a Kubernetes name"],
  [fleet('pod_file = "gone.yaml"'), "pod_file does not exist"],
  [fleet('start_timeout = "0"'), "a second or more"],
])("this is an error: %j", (toml, words) => {
  expectOnly("error", toml, words);
});

test("a bare [runner] table that declares a harness is that harness", () => {
  const { harnesses, settings } = loadClean('[runner]\nharness = "claude-code"\nprompt = "go"\n');
  expect([harnesses.map(({ name }) => name), settings.runners.size]).toEqual([["runner"], 0]);
});
