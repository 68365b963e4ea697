import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { optionalProgram } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { harnesses, table } from "../support/toml.ts";
import { until } from "../support/wait.ts";

/** Shell for a Pod, which notes its run's id and then waits until the test calls `letThrough`. */
export const GATE = "echo $HARNESS_RUN_ID >>/shared/arrivals; until [ -e /shared/go ]; do sleep 0.05; done";

/** The test's side of the stand-in kubectl, which it puts on the sandbox's PATH. */
class Cluster {
  #box;

  constructor(box) {
    this.#box = box;
    for (const folder of ["pods", "shared"]) mkdirSync(box.path(`cluster/${folder}`), { recursive: true });
    const bun = [process.execPath, "--no-env-file", "--config=/dev/null"];
    const argv = [...bun, join(import.meta.dirname, "kubectl.ts"), box.path("cluster"), `${process.pid}`];
    box.script("kubectl", `exec ${argv.map(Bun.$.escape).join(" ")} "$@"`);
  }

  /** Makes `job`, which runs in a Pod, the only harness. `runner` has further keys for its runner. */
  configure(keys, runner = {}) {
    const fleet = table("runner.fleet", { kind: "kubernetes", image: "tools", ...runner });
    this.#box.config(fleet + harnesses({ job: { runs_on: "fleet", ...keys } }));
  }

  /** The names of the Pods that exist. */
  pods() {
    return readdirSync(this.#box.path("cluster/pods"));
  }

  deletePods() {
    for (const name of this.pods()) rmSync(this.#box.path(`cluster/pods/${name}`));
  }

  refusePods(error) {
    this.#box.write("cluster/refusal", error);
  }

  admitPods() {
    rmSync(this.#box.path("cluster/refusal"));
  }

  /** The manifest of the only Pod. */
  manifest() {
    return JSON.parse(this.#box.read(`cluster/pods/${this.pods()[0]}`));
  }

  /** Breaks every connection, and returns the function that mends them. */
  cut() {
    const marker = this.#box.write("cluster/cut", "");
    return () => rmSync(marker);
  }

  /** Puts a file in every Pod's /shared. */
  share(name, content, mode) {
    this.#box.write(`cluster/shared/${name}`, content, mode);
  }

  /** The ids of the runs that have reached `GATE`. */
  arrivals() {
    return this.#box.read("cluster/shared/arrivals").split("\n").slice(0, -1).map(Number);
  }

  untilAtGate() {
    return until("a run has reached its gate", () => this.arrivals().length > 0);
  }

  letThrough() {
    this.share("go", "");
  }

  /** Waits for a Pod to make the file in /shared. */
  untilShared(name) {
    return until(`a Pod has made ${name}`, () => this.#box.has(`cluster/shared/${name}`));
  }
}

function canMakePods() {
  if (!["bwrap", "nsenter", "setpriv"].every(optionalProgram)) return false;
  const probe = ["bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc"];
  const { success, stderr } = Bun.spawnSync([...probe, "true"]);
  if (!success && process.env.CI) throw new Error(`user namespaces are required in CI: ${stderr}`);
  if (!success) console.warn(`\nSKIPPING the tests of Pods, which need user namespaces: ${stderr}`);
  return success;
}

const skip = !canMakePods();

/** A scenario with a cluster to itself. */
export function podScenario(name, body) {
  scenario(name, (box) => body(box, new Cluster(box)), { skip });
}
