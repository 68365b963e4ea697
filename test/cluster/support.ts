/** What a test needs inside `.ci/cluster`. */
import { test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/programs.ts";
import { Sandbox } from "../support/sandbox.ts";
import { harnesses, table } from "../support/toml.ts";
import { until } from "../support/wait.ts";

export const TOOLS_IMAGE = "local.test/tools:1";
export const AGENT_IMAGE = "local.test/agent:1";
/** Where Pods reach a test's own servers. */
export const TEST_ADDRESS = "10.88.0.1";

/** Generous, since the whole cluster shares the machine's cores with the tests. */
export const eventually = (what, look) => until(what, look, 120_000);

export const sh = (script) => ["sh", "-c", script];

/** The program's output. It runs with the administrator's kubeconfig. */
export async function output(argv, input = "") {
  const child = Bun.spawn(argv, { stdin: Buffer.from(input), stdout: "pipe", stderr: "pipe" });
  const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  if (code !== 0) throw new Error(`${argv.join(" ")} exited with ${code}: ${stderr}`);
  return stdout;
}

/** A sandbox with a namespace to itself, in which Harness has only the example's rights. */
export class Fleet extends Sandbox {
  namespace = `test-${crypto.randomUUID().slice(0, 8)}`;

  static async open() {
    if (!process.env.LIMITED_KUBECONFIG)
      throw new Error("These tests run inside .ci/cluster: use `npm run test:cluster`.");
    const box = new Fleet();
    symlinkSync(Bun.which("kubectl"), box.path(".tools/kubectl"));
    box.write(".kube/config", await output([join(ROOT, ".ci/cluster-namespace"), box.namespace]), 0o600);
    return box;
  }

  /** Writes a config whose harnesses all run on `[runner.fleet]`. `pod` is its `pod_file`, and `more` is further TOML. */
  configure(tables, { pod, more = "", ...runner } = {}) {
    const pod_file = pod && this.write("pod.yaml", Bun.YAML.stringify(pod, null, 2));
    const onFleet = Object.entries(tables).map(([name, keys]) => [name, { runs_on: "fleet", ...keys }]);
    const fleet = table("runner.fleet", { kind: "kubernetes", image: TOOLS_IMAGE, pod_file, ...runner });
    this.config(fleet + harnesses(Object.fromEntries(onFleet)) + more);
  }

  /** kubectl as the administrator, in this namespace. */
  kubectl(args, input) {
    return output(["kubectl", "--namespace", this.namespace, ...args], input);
  }

  async pods() {
    return JSON.parse(await this.kubectl(["get", "pods", "-o", "json"])).items;
  }

  untilNoPods() {
    return eventually("no Pod is left", async () => (await this.pods()).length === 0);
  }

  /** Waits for that run's record to match, and returns it. */
  async untilRecord(id, matches = (run) => run.ended_at) {
    let run: unknown;
    await eventually(
      () => `run ${id} is as expected: ${JSON.stringify(run)}`,
      async () => {
        run = (await this.json(["runs", "--limit", "200"])).find((each) => each.id === id);
        return run && matches(run);
      },
    );
    return run;
  }

  /** Starts an HTTP server that Pods can reach, and returns its URL. */
  listen(fetch) {
    const server = Bun.serve({ hostname: TEST_ADDRESS, port: 0, idleTimeout: 0, fetch });
    this.onDispose(() => void server.stop(true));
    return server.url.origin;
  }

  /** The last that Harness and Kubernetes have to say. Both are gone with the test, and often hold a failure's cause. */
  async lastWords() {
    const runs = await this.json(["runs", "--limit", "5"]);
    const events = await this.kubectl(["events"]);
    const ends = runs.map(({ id, outcome, pending, message }) => `run ${id}: ${outcome}: ${message ?? pending}`);
    return [...ends, ...events.trim().split("\n").slice(-15)].join("\n");
  }

  async [Symbol.asyncDispose]() {
    await this.dispose();
    await this.kubectl(["delete", "pods", "--all", "--now", "--wait=false"]);
  }
}

/** A test with a `Fleet` to itself. Such tests run side by side. */
export function onCluster(name, body) {
  test.concurrent(name, async () => {
    await using box = await Fleet.open();
    try {
      await body(box);
    } catch (error) {
      console.error(`${name}:\n${await box.lastWords().catch(String)}`);
      throw error;
    }
  });
}
