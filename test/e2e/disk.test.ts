import { expect } from "bun:test";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { alerts, atGate, claude, GATE, history, notify, prints, result, shell, untilAlert } from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { until } from "../support/wait.ts";

const MIB = 1024 * 1024;
const ONE_MIB = "[daemon]\nmax_log_mb = 1\n";
const folderSize = (path) => readdirSync(path).reduce((sum, name) => sum + statSync(`${path}/${name}`).size, 0);
const CHATTER = JSON.stringify({
  type: "assistant",
  message: { content: [{ type: "text", text: "blah ".repeat(200) }] },
});

for (const [outcome, last] of [
  ["success", result("the end", { total_cost_usd: 0.5 })],
  ["failed", result("the end", { total_cost_usd: 0.5, is_error: true })],
]) {
  scenario(`a flood is cut to max_log_mb with its start and end kept, and is still judged ${outcome}`, async (box) => {
    const flood = `yes '${CHATTER}' | head -n 8000; yes 'noise on stderr' | head -n 200000 >&2`;
    box.script("claude", `echo the start; ${flood}; ${GATE}\n${flood}\n${prints(last)}`);
    box.config(ONE_MIB + claude("job"));

    const run = box.json(["run", "job"]);
    await atGate(box);
    await until("it is cut while it still runs", () => folderSize(`${box.state}/runs/1`) <= MIB);
    box.write("go", "");

    expect(await run).toMatchObject({ outcome, cost_usd: 0.5 });
    expect(folderSize(`${box.state}/runs/1`)).toBeLessThanOrEqual(MIB);
    const { stdout } = await box.run(["logs", "job", "--raw"]);
    expect(stdout).toStartWith("the start\n");
    expect(stdout).toContain("output was dropped here");
    expect(stdout).toEndWith(`${JSON.stringify(last)}\n`);
  });
}

scenario("a flood that never ends still meets its timeout", async (box) => {
  box.config(ONE_MIB + shell("job", "while :; do seq 100000; sleep 0.01; done", 'timeout = "1s"'));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "timed_out" });
  expect(folderSize(`${box.state}/runs/1`)).toBeLessThanOrEqual(MIB);
});

scenario("a final event that is half written when the log is cut still decides the verdict", async (box) => {
  const half = `printf '{"type":"result","num_turns":1,"result":"'; head -c 300000 /dev/zero | tr '\\0' a`;
  box.script("claude", `${half}; yes noise | head -c 2000000 >&2; ${GATE}; echo 'z"}'`);
  box.config(ONE_MIB + claude("job"));

  const run = box.json(["run", "job"]);
  await atGate(box);
  await until("the log is cut", () => folderSize(`${box.state}/runs/1`) <= MIB);
  box.write("go", "");

  expect(await run).toMatchObject({ outcome: "success", answer: expect.stringMatching(/^a.*az$/) });
});

scenario(
  "a line of 200 MB is never held in memory, and the event after it is read",
  async (box) => {
    box.script("claude", `${GATE}; printf '{'; head -c 200000000 /dev/zero; echo '}'\n${prints(result("the end"))}`);
    box.config(`[daemon]\nmax_log_mb = 1000\n${claude("job", "enabled = true")}`);
    const serve = await box.serve();
    const peakKb = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${serve.pid}/status`, "utf8"))[1]);
    await atGate(box);
    const before = peakKb();

    box.write("go", "");

    expect(await box.untilRun("job")).toMatchObject({ outcome: "success", answer: "the end" });
    expect(peakKb() - before).toBeLessThan(100_000);
  },
  { skip: process.platform !== "linux" },
);

scenario("keep_runs bounds the folders and history the records", async (box) => {
  box.config(`[daemon]\nhistory = "7d"\n${shell("job", "true", "keep_runs = 2")}`);
  for (let times = 0; times < 2; times++) await box.run(["run", "job"]);
  passTime(box, "2d");
  await box.run(["run", "job"]);
  expect(readdirSync(`${box.state}/runs`).sort()).toEqual(["2", "3"]);
  expect(await history(box)).toHaveLength(3);

  passTime(box, "6d");
  await box.serve();

  await until("the old records are gone", async () => (await history(box)).length === 1);
  expect(readdirSync(`${box.state}/runs`)).toEqual(["3"]);
});

scenario("run folders that cannot be written start nothing and are alerted, but pause nothing", async (box) => {
  box.config(notify() + shell("job", "touch ran", 'schedule = "@daily"', "pause_after = 1"));
  box.write(`${box.state}/runs`, "a file in the way");

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "failed", reason: "spawn" });

  expect(box.has("ran")).toBe(false);
  expect(alerts(box)).toMatchObject([
    { event: "failed", summary: expect.stringContaining("cannot write the run's folder") },
  ]);
  expect((await box.json(["describe", "job"])).state).toBe("scheduled");
});

const unshare = Bun.which("unshare");
const canMount = unshare && Bun.spawnSync([unshare, "-rm", "mount", "-t", "tmpfs", "none", "/tmp"]).success;
if (!canMount) console.warn("\nSKIPPING the tests of a full disk, which need a private mount namespace\n");

/** Starts serve with its state on a small disk of its own, which the test reaches through /proc. */
async function serveOnSmallDisk(box) {
  box.write("disk/mount-point", "");
  const mount = `${Bun.which("mount")} -t tmpfs -o size=8m none disk && exec "$@"`;
  const program = [unshare, "-rm", "sh", "-c", mount, "sh", ...HARNESS];
  const serve = await box.serve(["--json"], { program, env: { HARNESS_STATE_DIR: box.path("disk") } });
  const ballast = `/proc/${serve.pid}/root${box.path("disk/ballast")}`;
  const runs = () =>
    serve.stdout
      .split("\n")
      .slice(0, -1)
      .flatMap((line) => JSON.parse(line).run ?? []);
  return {
    runs,
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(8 * MIB))).toThrow("ENOSPC"),
    free: () => rmSync(ballast),
  };
}

scenario(
  "a full disk is alerted once and starts no unrecorded run, and serve recovers when room returns",
  async (box) => {
    box.config(notify() + shell("job", "echo $HARNESS_RUN_ID >>ran", 'schedule = "@every 1s"', "pause_after = 1"));
    const disk = await serveOnSmallDisk(box);
    await until("a run has ended", () => disk.runs().some((run) => run.ended_at));

    disk.fill();
    await until("the store is alerted", () => alerts(box).some((alert) => alert.reason === "store"));
    disk.free();
    const since = Date.now();
    await until("runs go on", () =>
      disk.runs().some((run) => run.outcome === "success" && Date.parse(run.started_at) > since),
    );
    await until("the recovery is alerted", () =>
      alerts(box).some((alert) => alert.event === "recovered" && !alert.harness),
    );

    expect(alerts(box).filter((alert) => alert.reason === "store")).toMatchObject([
      { event: "failed" },
      { event: "recovered" },
    ]);
    const ran = box.read("ran").trim().split("\n").map(Number);
    expect(new Set(ran).size).toBe(ran.length);
    await until("each was recorded", () => ran.every((id) => disk.runs().some((run) => run.id === id && run.ended_at)));
  },
  { skip: !canMount },
);

scenario(
  "a run that ends on a full disk is alerted, and recorded with its true status when room returns",
  async (box) => {
    box.config(notify() + shell("job", `${GATE}; exit 3`, "enabled = true"));
    const disk = await serveOnSmallDisk(box);
    await atGate(box);

    disk.fill();
    box.write("go", "");
    expect(await untilAlert(box, "failed")).toMatchObject({ reason: "store" });
    disk.free();

    const run = await until("it is recorded", () => disk.runs().find((each) => each.ended_at));
    expect(run).toMatchObject({
      outcome: "failed",
      exit_code: 3,
      message: expect.stringContaining("the disk is full"),
    });
  },
  { skip: !canMount },
);
