import { Database } from "bun:sqlite";
import { expect } from "bun:test";
import { readdirSync, readlinkSync } from "node:fs";
import { expectAccounted } from "../simulation/auditor.ts";
import { seeded } from "./random.ts";
import { streamFixture } from "./sandbox.ts";
import { until } from "./wait.ts";

const CONFIG = `
[budget]
max_concurrent = 5

[harness.quick]
command = ["job", "true"]
schedule = "* * * * * *"

[harness.agent]
harness = "claude-code"
prompt = "go"
precondition = ["true"]
check = ["true"]
schedule = "* * * * * *"

[harness.slow]
command = ["job", "sleep 1.4"]
schedule = "@every 1s"
on_overlap = "queue"

[harness.replaced]
command = ["job", "sleep 600"]
schedule = "* * * * * *"
on_overlap = "replace"

[harness.failing]
command = ["job", "exit 3"]
schedule = "@every 1s"
retries = 1
retry_delay = "300ms"
pause_after = 0

[harness.hanging]
command = ["job", "setsid sleep 600 & sleep 600"]
schedule = "@every 1s"
timeout = "1s"
pause_after = 0
`;

/** What a run of each may come to, besides being skipped, missed or interrupted. */
const VERDICTS = {
  quick: { outcome: "success", exit_code: 0 },
  agent: { outcome: "success", answer: "MOCK_FINAL_ANSWER" },
  slow: { outcome: "success", exit_code: 0 },
  replaced: { outcome: "cancelled", reason: "replaced" },
  failing: { outcome: "failed", exit_code: 3 },
  hanging: { outcome: "timed_out", reason: "timeout" },
};

/** Kills serve again and again while per-second jobs run, checks what is left, and returns the figures. Linux only. */
export async function survivesKills(box, kills, seed) {
  const { between, chance } = seeded(seed);
  const note = 'echo "$HARNESS_RUN_ID" >>started';
  box.script("job", `${note}; eval "$1"`);
  box.script("claude", `${note}; cat '${streamFixture("claude-success")}'`);
  box.config(CONFIG);

  let adoptions = 0;
  for (let round = 0; round < kills; round++) {
    // Half of the kills land within moments of a slot, while runs are being recorded and spawned.
    const aimed = round === 0 || chance(0.5);
    const serve = aimed ? await box.serve() : box.start(["serve"]);
    await Bun.sleep(aimed ? 1000 - (Date.now() % 1000) + between(0, 60) : between(0, 1000));
    serve.kill("SIGKILL");
    const { stdout, stderr } = await serve.done;
    expect(stderr).toBe("");
    adoptions += stdout.split("adopted run").length - 1;
  }
  const last = await box.serve();
  const since = Date.now();
  await box.untilRun("agent", (run) => run.outcome === "success" && Date.parse(run.started_at) > since);
  last.kill("SIGTERM");
  expect((await last.done).code).toBe(0);

  await until(
    () => `no process is left, but these are: ${workingIn(box.home)}`,
    () => workingIn(box.home).length === 0,
    5000,
  );
  using db = new Database(`${box.state}/harness.db`);
  expect(db.query("PRAGMA integrity_check").values()).toEqual([["ok"]]);
  const records = db.query("SELECT *, due_at AS dueAt FROM runs ORDER BY id").all();
  expect(records.filter((run) => run.ended_at === null && !(run.outcome === "queued" && run.retry_of))).toEqual([]);

  const started = box.read("started").trim().split("\n").map(Number);
  expect(new Set(started).size).toBe(started.length);
  const ran = records.filter((run) => run.started_at !== null);
  expect(started.filter((id) => !ran.some((run) => run.id === id))).toEqual([]);
  for (const run of ran.filter((each) => each.outcome !== "interrupted"))
    expect(run).toMatchObject(VERDICTS[run.harness]);
  // A kill between the record and the spawn loses the run. Once the job has begun, nothing does.
  const lost = records.filter((run) => run.reason === "lost");
  expect(lost.filter((run) => run.harness !== "agent" && started.includes(run.id))).toEqual([]);

  let slots = 0;
  for (const { harness, signature, anchor, decided } of db.query("SELECT * FROM slots").all()) {
    const first = (signature.includes("@every") ? anchor : anchor - (anchor % 1000)) + 1000;
    const due = Array.from({ length: (decided - first) / 1000 + 1 }, (_, index) => first + index * 1000);
    expect(decided).toBeGreaterThan(since - 1000);
    expectAccounted(
      records.filter((run) => run.harness === harness),
      due,
    );
    const own = ran.filter((run) => run.harness === harness).sort((a, b) => a.started_at - b.started_at);
    expect(own.filter((run, index) => run.started_at < own[index - 1]?.ended_at)).toEqual([]);
    slots += due.length;
  }
  return { kills, slots, started: started.length, adoptions, lost: lost.length };
}

function workingIn(folder) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === folder;
    } catch {
      return false;
    }
  });
}
