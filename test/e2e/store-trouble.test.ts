import { expect } from "bun:test";
import { chmodSync, chownSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import {
  alerts,
  atGate,
  end,
  freeze,
  GATE,
  history,
  notify,
  PULSE,
  shell,
  untilAlert,
  untilPulses,
} from "../support/night.ts";
import { HARNESS, IS_ROOT, inNamespaces, unprivileged } from "../support/programs.ts";
import { resident, staying, untilGone, untilStarts } from "../support/residents.ts";
import { scenario } from "../support/sandbox.ts";
import { alterStore, holdLock, passTime } from "../support/store.ts";
import { isAlive, until } from "../support/wait.ts";

const OWN_MOUNTS = inNamespaces("--mount");

/** A serve with a run under way, and the pid of that run's job. */
async function busyServe(box) {
  box.config(notify() + shell("job", GATE));
  const serve = await box.serve();
  await box.api("POST", "/v1/harnesses/job/trigger");
  return { serve, pid: await atGate(box) };
}

async function expectGivesUp(box, { serve, pid }) {
  await untilAlert(box, "failed", "store");
  expect((await serve.done).code).toBe(1);
  expect(isAlive(pid)).toBe(false);
}

scenario("a serve whose lock file is deleted alerts, ends its runs and exits", async (box) => {
  const first = await busyServe(box);

  rmSync(`${box.state}/serve.lock`);

  await expectGivesUp(box, first);
});

scenario(
  "a serve whose state folder is replaced alerts, ends its runs, exits and leaves the next serve alone",
  async (box) => {
    const first = await busyServe(box);

    // Frozen, so that the second is up before the first can notice.
    await freeze(box, first.serve);
    rmSync(box.state, { recursive: true });
    const second = await box.serve();
    first.serve.kill("SIGCONT");

    await expectGivesUp(box, first);
    expect(await box.json(["daemon", "status"])).toMatchObject({ serving: true, pid: second.pid });
    expect(Number(box.read(`${box.state}/serve.pid`))).toBe(second.pid);
  },
);

scenario("a store that is locked when serve starts is alerted as locked, and waited for", async (box) => {
  box.config(notify() + PULSE + shell("job", "true", "enabled = true"));
  await box.run(["run", "job"]);
  const release = holdLock(box);
  box.start(["serve"]);

  const { text } = await untilAlert(box, "failed", "store");
  expect(text).toContain("lock");
  expect(text).not.toContain("space");
  release();

  await untilAlert(box, "recovered", "store");
  await untilPulses(box, 1);
  await box.untilRun("job", (run) => run.trigger === "autostart" && run.outcome === "success");
});

scenario("a serve that cannot open its store yet says so to a verb", async (box) => {
  box.config(PULSE);
  await box.run(["pause", "pulse"]);
  holdLock(box, "harness.db", { againstReaders: true });
  box.start(["serve"]);
  await until("serve answers", () => box.api("GET", "/v1/status"));

  expect((await box.run(["list"])).stderr).toContain("serve is waiting for its store");
});

for (const [how, stop] of [
  ["SIGTERM", (_, serve) => serve.kill("SIGTERM")],
  ["`daemon stop`", (box) => box.run(["daemon", "stop"])],
]) {
  scenario(`${how} stops a serve that is waiting for a locked store`, async (box) => {
    box.config(PULSE);
    await box.run(["pause", "pulse"]);
    holdLock(box);
    const serve = box.start(["serve"]);
    await until("serve answers", () => box.api("GET", "/v1/status"));

    await stop(box, serve);

    expect((await serve.done).code).toBe(0);
  });
}

scenario(
  "a disk that is full when serve starts is alerted as full, and waited for",
  async (box) => {
    box.config(notify() + PULSE);
    box.write("disk/mount-point", "");
    const fill = `${Bun.which("mount")} -t tmpfs -o size=4m none disk && "$@" run pulse
cat /dev/zero >disk/ballast; exec "$@" serve`;
    const serve = box.start(HARNESS, {
      program: [...OWN_MOUNTS, "sh", "-c", fill, "sh"],
      env: { HARNESS_STATE_DIR: box.path("disk") },
    });

    expect((await untilAlert(box, "failed", "store")).text).toContain("space");
    rmSync(`/proc/${serve.pid}/root${box.path("disk/ballast")}`);

    await untilPulses(box, 1);
    expect((await end(serve)).code).toBe(0);
  },
  { skip: !OWN_MOUNTS },
);

scenario("a store that is damaged under serve is alerted as damaged, and serve can be stopped", async (box) => {
  box.config(notify() + shell("job", "true", 'schedule = "@every 1d"'));
  const serve = await box.serve();
  await box.run(["trigger", "job", "--wait"]);

  await freeze(box, serve);
  // The change makes serve drop the pages that it has cached, and the checkpoint moves them all into the file.
  passTime(box, "1s");
  alterStore(box, "PRAGMA wal_checkpoint(TRUNCATE)");
  const path = `${box.state}/harness.db`;
  writeFileSync(path, readFileSync(path).fill("x", 4096), { flag: "r+" });
  serve.kill("SIGCONT");

  const { text } = await untilAlert(box, "failed", "store");
  expect(text).toMatch(/damaged|malformed/);
  expect(text).not.toContain("space");
  serve.kill("SIGTERM");
  await untilGone(serve.pid);
});

scenario("while another process holds the store's lock, deadlines and the socket keep time", async (box) => {
  box.config(notify() + PULSE + shell("job", GATE, 'timeout = "3s"', "enabled = true"));
  await box.serve();
  const pid = await atGate(box);

  const release = holdLock(box);
  const lockedAt = performance.now();
  await until("the run is ended", async () => (await box.api("GET", "/v1/status")).status === 200 && !isAlive(pid));
  // A process that waits for the lock is deaf for ten seconds.
  expect(performance.now() - lockedAt).toBeLessThan(9000);
  release();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "timed_out", reason: "timeout" });
  await untilPulses(box, 1);
  expect(alerts(box).filter((alert) => alert.reason === "store")).toEqual([]);
});

scenario(
  "a resident that exits while the store is locked is recorded and restarted, and schedules go on",
  async (box) => {
    box.config(PULSE + resident("web", staying("web"), 'enabled = true\nrestart_delay = "100ms"'));
    const serve = await box.serve();
    const [first] = await untilStarts(box, "web");

    const release = holdLock(box);
    process.kill(first, "SIGKILL");
    await until("serve has seen it", () => /web .*(SIGKILL|137)/.test(serve.stdout));
    release();

    const [, second] = await untilStarts(box, "web", 2);
    await until("the store has its state", async () => (await box.json(["describe", "web"])).pid === second);
    await untilPulses(box, 2);
  },
);

scenario("an old run folder is deleted though it is read-only", async (box) => {
  box.config(shell("job", "true", "keep_runs = 1"));
  await box.run(["run", "job"]);
  chmodSync(`${box.state}/runs/1`, 0o500);

  expect((await box.run(["run", "job"], { program: unprivileged() })).code).toBe(0);

  expect(box.has(`${box.state}/runs/1`)).toBe(false);
});

scenario(
  "an old run folder that cannot be deleted is a warning, and blocks no result",
  async (box) => {
    box.config(shell("job", "true", "keep_runs = 1"));
    await box.run(["run", "job"]);
    box.write(`${box.state}/runs/1/theirs/file`, "");
    chownSync(`${box.state}/runs/1/theirs`, 65534, 65534);
    const serve = await box.serve([], { program: unprivileged() });

    for (let times = 0; times < 2; times++) expect((await box.run(["trigger", "job", "--wait"])).code).toBe(0);

    await until("serve warns", () => `${serve.stdout}${serve.stderr}`.includes("runs/1"));
    expect(await history(box)).toMatchObject(Array(3).fill({ outcome: "success" }));
  },
  { skip: !IS_ROOT },
);
