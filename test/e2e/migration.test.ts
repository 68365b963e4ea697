import { expect } from "bun:test";
import { cpSync, readFileSync, statSync } from "node:fs";
import { alterStore, history, holdLock, queryStore, shell } from "../support/night.ts";
import { ROOT } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { endingOf, prepareTwoTicks } from "../support/two-ticks.ts";

const STORES = `${ROOT}/test/fixtures/stores`;
const formatOf = (box) => queryStore(box, "PRAGMA user_version")[0].user_version;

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
  "the live plain run and the loop in mid-tick of a store of format 1 come to their true endings",
  async (box) => {
    const repo = installLive(box);

    await box.serve();

    const [job, goal] = [await box.untilRun("job", (run) => run.id === 2 && run.ended_at), await box.untilRun("goal")];
    expect(job).toMatchObject({ outcome: "success", answer: "all done", cost_usd: 0.25 });
    expect((await box.run(["logs", "job"])).stdout.match(/npm test/g)).toHaveLength(1);
    const { record, steps, worktrees } = endingOf(box, repo, goal);
    expect(record).toMatchObject({ outcome: "success", message: "it is fixed", ticks: 2, cost_usd: 0.5 });
    expect([steps.sort(), worktrees]).toEqual([["check", "check of job", "verify 2"], []]);
    expect(repo.git("log", "--format=%s", "main..harness/goal/3")).toBe("goal: run 3, tick 2\ngoal: run 3, tick 1");
    expect(repo.git("show", "harness/goal/3:src/app.txt")).toBe("attempt 2");
    expect(await history(box)).toHaveLength(3);
  },
);

scenario("verbs that start together migrate a store once, after a private backup of all of it", async (box) => {
  installEnded(box);
  const records = queryStore(box, "SELECT * FROM runs");

  const listings = await Promise.all([1, 2, 3].map(() => history(box)));

  expect(listings.map((runs) => runs.length)).toEqual([32, 32, 32]);
  expect(formatOf(box)).toBeGreaterThan(1);
  const backup = "harness.db.format-1";
  expect(queryStore(box, "PRAGMA user_version", backup)).toEqual([{ user_version: 1 }]);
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

  expect([formatOf(box), box.has("ran")]).toEqual([1, false]);
  release();
  expect(await history(box)).toHaveLength(32);
});

scenario("a Tab completes names beside a store of format 1, and does not migrate it", async (box) => {
  installEnded(box);

  const { code, stdout, stderr } = await box.run(["__complete", "--", "fish", "logs", ""]);

  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toContain("nightly");
  expect([formatOf(box), box.has(`${box.state}/harness.db.format-1`)]).toEqual([1, false]);
});
