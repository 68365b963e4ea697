import { expect } from "bun:test";
import { cpSync, readFileSync, statSync } from "node:fs";
import { listen } from "../support/listener.ts";
import { alerts, history, notify, shell } from "../support/night.ts";
import { ROOT } from "../support/programs.ts";
import { Reviewed } from "../support/review.ts";
import { scenario } from "../support/sandbox.ts";
import { alterStore, holdLock, queryStore, storeFormat } from "../support/store.ts";
import { prepareTwoTicks } from "../support/two-ticks.ts";
import { until } from "../support/wait.ts";

const STORES = `${ROOT}/test/fixtures/stores`;

function installEnded(box) {
  cpSync(`${STORES}/v1`, box.state, { recursive: true });
  box.config(shell("nightly", "touch ran"));
}

/**
 * v1-live was written by the binary of commit dbcc578. Its serve ran `job` once, and was stopped with `--keep-runs` while
 * `job`'s agent (run 2) and the implementer of `goal`'s second tick (run 3) were at work. Both then ended unwatched. The
 * programs were those of `prepareTwoTicks`. Afterwards the home folder was replaced by @HOME@ in the run folders, and
 * the repository was saved by `git fast-export --all`.
 */
function installLive(box) {
  const fixture = `${STORES}/v1-live`;
  cpSync(`${fixture}/state`, box.state, { recursive: true });
  cpSync(`${fixture}/harness.toml`, box.configPath);
  // As though it had only just been left: nothing more is started for a run from before the machine's boot.
  const now = Date.now();
  alterStore(
    box,
    `UPDATE runs SET started_at = ${now - 1000} WHERE ended_at IS NULL; UPDATE runs SET changed_at = ${now}`,
  );
  for (const path of new Bun.Glob("runs/**").scanSync({ cwd: box.state, absolute: true })) {
    const text = box.read(path).replaceAll("@HOME@", box.home);
    box.write(path, text.replace(/"seenAt":\d+/g, `"seenAt":${now}`));
  }

  const repo = prepareTwoTicks(box);
  const stdin = readFileSync(`${fixture}/repository.fast-import`);
  Bun.spawnSync(["git", "fast-import", "--force"], { cwd: repo.path, env: box.env, stdin });
  repo.git("worktree", "add", "--quiet", `${box.state}/worktrees/3`, "harness/goal/3");
  box.write(`${box.state}/worktrees/3/src/app.txt`, "attempt 2\n");
  return repo;
}

scenario(
  "the live runs of a store of format 1 end as lost, with their work kept and no step made again",
  async (box) => {
    const repo = installLive(box);

    await box.serve();

    const [job, goal] = [await box.untilRun("job", (run) => run.id === 2 && run.ended_at), await box.untilRun("goal")];
    expect([job, goal]).toMatchObject(Array(2).fill({ outcome: "interrupted", reason: "lost" }));
    expect((await box.run(["logs", "2", "--raw"])).stdout).toContain("all done");
    expect(box.has("steps")).toBe(false);
    expect(repo.git("log", "--format=%s", "main..harness/goal/3")).toBe("goal: run 3, tick 1");
    expect(box.read(`${box.state}/worktrees/3/src/app.txt`)).toBe("attempt 2\n");
    expect((await box.run(["doctor"])).stdout).toContain("worktrees/3");
    expect(await history(box)).toHaveLength(3);
  },
);

scenario("verbs that start together migrate a store once, after a private backup of all of it", async (box) => {
  installEnded(box);
  const records = queryStore(box, "SELECT * FROM runs");

  const listings = await Promise.all([1, 2, 3].map(() => history(box)));

  // The release that was owed is now a queued run.
  expect(listings.map((runs) => runs.length)).toEqual([33, 33, 33]);
  expect(storeFormat(box)).toBeGreaterThan(1);
  const backup = "harness.db.format-1";
  expect(storeFormat(box, backup)).toBe(1);
  expect(queryStore(box, "SELECT * FROM runs", backup)).toEqual(records);
  expect(statSync(`${box.state}/${backup}`).mode & 0o777).toBe(0o600);
});

scenario("while an older serve holds the store, no verb migrates it, and each says how to upgrade", async (box) => {
  installEnded(box);
  const release = holdLock(box, "serve.lock");

  for (const args of [["runs"], ["run", "nightly"], ["pause", "nightly"]]) {
    expect(await box.run(args)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("harness daemon stop --keep-runs"),
    });
  }

  expect([storeFormat(box), box.has("ran")]).toEqual([1, false]);
  release();
  expect(await history(box)).toHaveLength(33);
});

scenario("a Tab completes names beside a store of format 1, and does not migrate it", async (box) => {
  installEnded(box);

  const { code, stdout, stderr } = await box.run(["__complete", "--", "fish", "logs", ""]);

  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toContain("nightly");
  expect([storeFormat(box), box.has(`${box.state}/harness.db.format-1`)]).toEqual([1, false]);
});

/** A store of format 1 that has only what this SQL puts in it. */
function installWith(box, sql) {
  cpSync(`${STORES}/v1/harness.db`, `${box.state}/harness.db`);
  const tables = queryStore(box, "SELECT name FROM sqlite_schema WHERE type = 'table'");
  alterStore(box, `${tables.map(({ name }) => `DELETE FROM ${name};`).join(" ")} ${sql}`);
}

scenario("an alert that a store of format 1 left unsent goes by every route", async (box) => {
  const { url, requests } = listen(box);
  box.config(notify(`url = "${url}"`) + shell("job", "true"));
  const old = {
    event: "failed",
    time: "2026-03-08T03:30:00.000Z",
    harness: "job",
    summary: "old",
    text: "harness: old",
  };
  installWith(box, `INSERT INTO outbox (owner, payload) VALUES ('gone', '${JSON.stringify(old)}')`);

  await box.serve();

  await until("both have it", () => requests.length === 1 && alerts(box).length === 1);
  expect(alerts(box)).toMatchObject([{ branch: null, text: "harness: old\nRaised: 2026-03-08 03:30:00" }]);
});

scenario("branches of format 1 are listed where the repository has them", async (box) => {
  const repo = new Reviewed(box).tidy();
  const now = Date.now();
  const rows = [1, 2, 3].map(
    (id) => `(${id}, 'job', 'manual', 'success', ${now}, ${now}, ${now}, 'harness/job/${id}')`,
  );
  installWith(
    box,
    `INSERT INTO runs (id, harness, trigger, outcome, started_at, ended_at, changed_at, branch) VALUES ${rows}`,
  );
  alterStore(box, "UPDATE runs SET has_folder = 1 WHERE id = 3");
  box.write(`${box.state}/runs/3/journal.json`, JSON.stringify({ harness: { workdir: repo.path } }));
  for (const id of [1, 3]) {
    repo.git("switch", "-qc", `harness/job/${id}`, "main");
    repo.commit({ [`${id}.txt`]: `${id}\n` }, `job: run ${id}`);
  }
  repo.git("switch", "-q", "main");
  repo.git("merge", "-q", "harness/job/3");

  expect(await repo.states()).toEqual(["waiting", null, "accepted"]);
  expect((await box.run(["diff", "1", "--stat"])).stdout).toMatch(/^ 1.txt .*\n 1 file changed/);
  expect((await box.run(["accept", "1"])).stderr).toContain("Name one with --into");
  expect((await box.run(["accept", "1", "--into", "main"])).stdout).toBe("run 1 accepted, merged into main\n");
});
