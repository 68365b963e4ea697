/** The part that needs the test cluster. It starts one, and runs this file inside. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Gate } from "../cluster/gate.ts";
import { eventually, Fleet, sh, TOOLS_IMAGE } from "../cluster/support.ts";
import { ROOT } from "../support/programs.ts";
import { Sender, untilEnded, webhookTable } from "../support/webhooks.ts";
import { figures, figuresIn, median, report } from "./measure.ts";

const ROUNDS = 11;
const WINDOW_S = 30;

export function cluster() {
  const launcher = join(ROOT, ".ci/cluster");
  const options = { stdio: ["ignore", "pipe", "inherit"], env: { ...process.env, HARNESS_CLUSTER_IMAGES: "tools" } };
  if (!Bun.spawnSync([launcher, "--check"], options).success) return;
  const { success, stdout } = Bun.spawnSync([launcher, process.execPath, import.meta.path], options);
  process.stdout.write(stdout);
  if (!success) throw new Error("the cluster's part failed");
  for (const [work, figure] of figuresIn(stdout.toString())) figures.set(work, figure);
}

/** Serves a harness that runs this shell in a Pod. Returns serve, and a function that sends it an event. */
async function serveJob(box, script) {
  const sender = new Sender(box);
  const job = { command: sh(script), triggers: ["webhook.ci"], max_parallel: 50 };
  box.configure({ job }, { max_concurrent: 50, more: sender.server + webhookTable("ci", "github") });
  return { serve: await sender.serve(box), send: () => sender.github("ci", JSON.stringify(crypto.randomUUID())) };
}

async function firstAct() {
  await using box = await Fleet.open();
  let arrival: PromiseWithResolvers<number>;
  const act = `wget -qO- ${box.listen(() => {
    arrival.resolve(performance.now());
    return new Response();
  })}`;
  const { send } = await serveJob(box, act);
  const bare = ["run", "bare", "--namespace=default", `--image=${TOOLS_IMAGE}`, "--restart=Never", "--", ...sh(act)];
  const timeOf = async (start) => {
    arrival = Promise.withResolvers();
    const began = performance.now();
    await start();
    return (await arrival.promise) - began;
  };

  const [ours, theirs] = [[], []];
  for (let round = 1; round <= ROUNDS; round++) {
    ours.push(await timeOf(send));
    await untilEnded(box, round);
    await box.untilNoPods();
    theirs.push(await timeOf(() => box.kubectl(bare)));
    await box.kubectl(["delete", "pod", "bare", "--namespace=default"]);
  }
  report("From a webhook to the first act in a Pod", "ms", median(ours), ["bare `kubectl run`", median(theirs)]);
}

/** Empty once the process has ended. */
function proc(path) {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch {
    return "";
  }
}

function family(pid) {
  const children = proc(`${pid}/stat`) ? readdirSync(`/proc/${pid}/task`) : [];
  return [pid, ...children.flatMap((task) => proc(`${pid}/task/${task}/children`).match(/\d+/g) ?? []).flatMap(family)];
}

const sum = (values) => values.reduce((total, value) => total + Number(value), 0);
/** A page that several kubectls share counts once. */
const pssMb = (pid) => Number(/^Pss:\s*(\d+)/m.exec(proc(`${pid}/smaps_rollup`))?.[1] ?? 0) / 1024;
/** Its own time and that of its children that have ended, in hundredths of a second. */
const cpuTicks = (pid) => sum(proc(`${pid}/stat`).split(") ").at(-1).split(" ").slice(11, 15));

async function loadAt(count, work) {
  await using box = await Fleet.open();
  const gate = new Gate(box);
  const { serve, send } = await serveJob(box, `${work} & ${gate.wait}`);
  for (let event = 0; event < count; event++) await send();
  await eventually("all are at work", () => gate.waiting.length === count);
  await Bun.sleep(10_000);

  const before = sum(family(serve.pid).map(cpuTicks));
  await Bun.sleep(WINDOW_S * 1000);
  const pids = family(serve.pid);
  const load = { cpu: (sum(pids.map(cpuTicks)) - before) / WINDOW_S, own: pssMb(serve.pid), all: sum(pids.map(pssMb)) };

  gate.letThrough();
  await untilEnded(box, count, 120_000);
  await box.untilNoPods();
  return load;
}

if (import.meta.main) {
  await firstAct();
  for (const [kind, work] of Object.entries({ silent: ":", "printing each second": "while date; do sleep 1; done" })) {
    const [few, many] = [await loadAt(5, work), await loadAt(50, work)];
    report(`50 Pods, ${kind}: serve's memory (PSS)`, "MB", many.own, ["5 Pods", few.own]);
    report(`50 Pods, ${kind}: the same with its kubectls`, "MB", many.all, ["5 Pods", few.all]);
    report(`50 Pods, ${kind}: their CPU`, "% of a core", many.cpu, ["5 Pods", few.cpu]);
  }
}
