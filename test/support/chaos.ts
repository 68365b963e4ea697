import { expect } from "bun:test";
import { expectAccounted } from "../simulation/auditor.ts";
import { Inputs, takesInput } from "./chaos-inputs.ts";
import { seeded } from "./random.ts";
import { Repository } from "./repository.ts";
import { streamFixture } from "./sandbox.ts";
import { schedulePositions, storedRuns, storeIntegrity } from "./store.ts";
import { processesIn, until } from "./wait.ts";

const CONFIG = `
[budget]
max_concurrent = 9

[harness.quick]
command = ["job", "true"]
schedule = "* * * * * *"

[harness.agent]
harness = "claude-code"
prompt = "go"
precondition = ["step", "precondition"]
check = ["step", "check"]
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

[harness.worktree]
command = ["job", "echo $HARNESS_RUN_ID >src/app.txt"]
workdir = "~/repo"
worktree = true
check = ["step", "check"]
schedule = "* * * * * *"

[harness.loop]
command = ["role"]
prompt = "go"
workdir = "~/repo"
schedule = "* * * * * *"
[harness.loop.loop]
`;

const ROLE = `step "$HARNESS_TICK-$HARNESS_ROLE"
case $HARNESS_TICK-$HARNESS_ROLE in
*implement) echo "$HARNESS_TICK" >src/app.txt; echo edited ;;
1-verify) echo '{"verdict": "fail", "reason": "not yet"}' ;;
2-verify) echo '{"verdict": "pass", "reason": "fine"}' ;;
*) echo '{"next": "continue", "guidance": "again"}' ;;
esac`;

/** What a run of each comes to unless a shutdown cuts it short, and the steps that it then has taken. */
const EXPECTED = {
  quick: { record: { outcome: "success", exit_code: 0 }, steps: ["job"] },
  agent: { record: { outcome: "success", answer: "MOCK_FINAL_ANSWER" }, steps: ["precondition", "claude", "check"] },
  slow: { record: { outcome: "success", exit_code: 0 }, steps: ["job"] },
  replaced: { record: { outcome: "cancelled", reason: "replaced" } },
  failing: { record: { outcome: "failed", exit_code: 3 }, steps: ["job"] },
  hanging: { record: { outcome: "timed_out", reason: "timeout" } },
  worktree: { record: { outcome: "success" }, steps: ["job", "check"], commits: 1 },
  loop: {
    record: { outcome: "success", ticks: 2 },
    steps: ["1-implement", "1-verify", "1-orchestrate", "2-implement", "2-verify"],
    commits: 2,
  },
};

/** The figures that must be 0. */
export const UNHARMED = { lost: 0, doubled: 0, unaccounted: 0, dropped: 0, repeated: 0 };

/** Kills serve again and again while per-second jobs run and inputs arrive, checks what is left, and returns the figures. */
export async function survivesKills(box, kills, seed) {
  const repo = new Repository(box);
  const checkout = repo.checkout();
  box.script("step", 'echo "$HARNESS_RUN_ID $1" >>~/steps');
  box.script("job", 'step job; eval "$1"');
  box.script(
    "claude",
    `[ "$HARNESS_NAME" = agent ] || exec work\nstep claude; cat '${streamFixture("claude-success")}'`,
  );
  box.script("role", ROLE);
  const inputs = new Inputs(box, CONFIG);

  const lives = await killRepeatedly(box, inputs, kills, seed);
  inputs.mend();
  await serveToTheEnd(box);

  expect(storeIntegrity(box)).toBe("ok");
  expect(repo.checkout()).toEqual(checkout);
  const records = storedRuns(box).map((run) => ({ ...run, dueAt: run.due_at }));
  expect(
    records.filter((run) => run.ended_at === null && !(run.outcome === "queued" && run.trigger === "retry")),
  ).toEqual([]);
  const runs = auditRuns(box, repo, records);
  const slots = auditSlots(box, records);
  const tasks = await inputs.audit(records, repo);
  return { ...lives, ...runs, ...slots, ...tasks, unaccounted: runs.unaccounted + slots.unaccounted };
}

async function killRepeatedly(box, inputs, kills, seed) {
  const { between, chance } = seeded(seed);
  const lives = { kills: 0, shutdowns: 0, adoptions: 0 };
  for (let round = 0; lives.kills < kills; round++) {
    // Every sixth serve is told to shut down, and every other one of those is killed while it does.
    const shutsDown = round % 6 === 4;
    inputs.linger(shutsDown);
    // Half of the kills land within moments of a slot, while runs are being recorded and spawned.
    const aimed = round === 0 || shutsDown || chance(0.5);
    const serve = aimed ? await box.serve() : box.start(["serve"]);
    // On a busy machine, a serve that is not waited for answers hardly anything.
    if (aimed && round % 2 === 0) await inputs.send();
    const lifeMs = aimed ? 1000 - (Date.now() % 1000) + between(0, 100) : between(0, 1000);
    const during = [
      Bun.sleep(between(0, lifeMs)).then(() => inputs.makeTrouble(round)),
      Bun.sleep(between(0, lifeMs)).then(() => inputs.send()),
    ];
    await Bun.sleep(lifeMs);
    if (shutsDown) await inputs.untilAtWork(round).then(() => serve.kill("SIGTERM"));
    if (round % 12 !== 4) {
      if (shutsDown) await Bun.sleep(between(0, 50));
      serve.kill("SIGKILL");
    }
    const [{ code, stdout, stderr }] = await Promise.all([serve.done, ...during]);
    expect([code, stderr]).toEqual([shutsDown && code === 0 ? 0 : 128 + 9, ""]);
    lives[code === 0 ? "shutdowns" : "kills"]++;
    lives.adoptions += stdout.split("adopted run").length - 1;
  }
  return lives;
}

/** Lets one more serve finish every run that the killed ones began and every input that they queued, and stops it. */
async function serveToTheEnd(box) {
  // On a busy machine, new runs would starve a loop's many git commands.
  await Promise.all(Object.keys(EXPECTED).map((name) => box.run(["pause", name])));
  const last = await box.serve();
  const since = Date.now();
  const unfinished = () => [
    // A run of `replaced` does not end by itself.
    ...storedRuns(box).filter((run) =>
      takesInput(run) ? run.ended_at === null : run.outcome === "running" && run.harness !== "replaced",
    ),
    ...schedulePositions(box).filter(({ accountedTo }) => accountedTo < since),
  ];
  // The lines may be long, so the deadline is for each step forward.
  for (let left = unfinished().length; left > 0; left = unfinished().length)
    await until(
      () => `serve has dealt with one of these: ${JSON.stringify(unfinished())}`,
      () => unfinished().length < left,
      70_000,
    );
  last.kill("SIGTERM");
  expect((await last.done).code).toBe(0);
  await until(
    () => `no process is left, but these are: ${processesIn(box.home)}`,
    () => processesIn(box.home).length === 0,
    10_000,
  );
}

/** Holds the records against the notes that the steps themselves made, and against the repository. */
function auditRuns(box, repo, records) {
  const notes = box.read("steps").trim().split("\n");
  const notesByRun = Map.groupBy(notes, (note) => Number.parseInt(note, 10));
  const ran = records.filter((run) => run.started_at !== null);
  for (const run of ran.filter((each) => each.outcome !== "interrupted" && !takesInput(each))) {
    const { record, steps, commits } = EXPECTED[run.harness];
    expect(run).toMatchObject(record);
    if (steps) expect([...new Set(notesByRun.get(run.id))]).toEqual(steps.map((step) => `${run.id} ${step}`));
    if (commits) expect(repo.git("rev-list", "--count", `main..${run.branch}`)).toBe(`${commits}`);
  }
  expect(repo.branches().sort()).toEqual(["main", ...new Set(ran.flatMap((run) => run.branch ?? []))].sort());
  for (const own of Map.groupBy(ran, (run) => run.harness).values()) {
    own.sort((a, b) => a.started_at - b.started_at);
    expect(own.filter((run, index) => run.started_at < own[index - 1]?.ended_at)).toEqual([]);
  }
  return {
    runs: ran.length,
    branches: repo.branches().length - 1,
    lost: records.filter((run) => run.reason === "lost").length,
    doubled: notes.length - new Set(notes).size,
    unaccounted: new Set(notesByRun.keys()).difference(new Set(ran.map((run) => run.id))).size,
  };
}

/** Each harness's records, laid end to end, must cover its slots. */
function auditSlots(box, records) {
  const figures = { slots: 0, unaccounted: 0 };
  const positions = schedulePositions(box);
  expect(positions).toHaveLength(Object.keys(EXPECTED).length);
  for (const { harness, schedule, countsFrom, accountedTo } of positions) {
    const first = (schedule.includes("@every") ? countsFrom : countsFrom - (countsFrom % 1000)) + 1000;
    const due = Array.from({ length: (accountedTo - first) / 1000 + 1 }, (_, index) => first + index * 1000);
    const own = records.filter((run) => run.harness === harness && run.trigger === "schedule");
    const uncovered = due.length - own.reduce((sum, run) => sum + run.count, 0);
    if (uncovered === 0) expectAccounted(own, due);
    figures.slots += due.length;
    figures.unaccounted += Math.abs(uncovered);
  }
  return figures;
}
