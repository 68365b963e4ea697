import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { history } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";
import { untilEnded } from "../support/webhooks.ts";
import { COMMIT, worktreeJob } from "../support/worktree-job.ts";

const COUNT = 8;
const IDS = Array.from({ length: COUNT }, (_, index) => index + 1);

scenario("eight runs work at once in one repository, and each branch has its own run's work only", async (box) => {
  const repository = new Repository(box);
  const before = repository.checkout();
  box.write("arrived/.keep", "");
  const work = `echo "$HARNESS_RUN_ID" >"first-$HARNESS_RUN_ID"; ${COMMIT}; echo "$HARNESS_RUN_ID" >src/app.txt
touch ~/arrived/"$HARNESS_RUN_ID"; until [ -e ~/go ]; do sleep 0.1; done`;
  worktreeJob(box, work, `max_parallel = ${COUNT}\nkeep_runs = 2\n[budget]\nmax_concurrent = ${COUNT}`);
  await box.serve();

  await Promise.all(IDS.map(() => box.api("POST", "/v1/harnesses/job/trigger")));
  await until("all are at work", () => readdirSync(box.path("arrived")).length === COUNT + 1);

  const [list, described, logs, ninth] = await Promise.all([
    box.run(["list"]),
    box.run(["describe", "job"]),
    box.run(["logs", "job"]),
    box.api("POST", "/v1/harnesses/job/trigger"),
  ]);
  expect(list.stdout).toContain("running ×8");
  expect(described.stdout.match(/(?<=running · run )\d+/g).map(Number)).toEqual(IDS);
  expect(logs.stderr).toContain("This is run 1. Also under way: 2, 3, 4, 5, 6, 7, 8;");
  expect(ninth.body).toMatchObject({ reason: "overlap", message: expect.stringContaining("max_parallel = 8") });

  expect(await box.json(["stop", "job", "--run", "3"])).toMatchObject([{ id: 3, outcome: "cancelled" }]);
  for (const _ of ["stops it", "finds it stopped"])
    expect(await box.api("POST", "/v1/runs/5/stop")).toMatchObject({
      status: 200,
      body: { id: 5, outcome: "cancelled" },
    });
  expect((await box.api("POST", "/v1/runs/99/stop")).status).toBe(404);
  box.write("go", "");
  await untilEnded(box, COUNT + 1);

  const runs = (await history(box)).slice(0, COUNT);
  expect(runs.map((run) => run.outcome)).toEqual(IDS.map((id) => (id === 3 || id === 5 ? "cancelled" : "success")));
  for (const { id, branch } of runs) {
    expect(repository.changesOn(branch)).toEqual([`A\tfirst-${id}`, "M\tsrc/app.txt"]);
    expect(repository.git("show", `${branch}:src/app.txt`)).toBe(`${id}`);
  }
  expect(repository.checkout()).toEqual(before);
  expect(await box.run(["stop", "job", "--run", "99"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has no run 99"),
  });
});
