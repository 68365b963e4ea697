import { expect } from "bun:test";
import { Reviewed, wrapGit } from "../support/review.ts";
import { scenario } from "../support/sandbox.ts";

scenario("an agent is told, as data, of the last five changes that wait and the last five rejected", async (box) => {
  const repo = new Reviewed(box).tidy();
  const night = (id) => repo.night(`echo "$@" > ~/told; cat >> ~/told; touch file-${id}; echo "Made ${id}."`);
  await night(1);
  expect(box.read("told").trim()).toBe("go");
  for (let id = 2; id <= 9; id++) await night(id);
  const why = "we stay on vite 5; '$(touch ~/ran)' @secret";

  expect(await box.json(["reject", "7", "-m", why])).toMatchObject([{ run: { review: "rejected", rejection: why } }]);
  repo.git("branch", "-D", "harness/job/8");
  repo.git("merge", "-q", "harness/job/9");
  await night(10);

  const [, listed] = /## Earlier changes\n.*?<data-\w+>\n(.*)<\/data-/s.exec(box.read("told"));
  expect(listed.match(/^Run .*/gm)).toEqual([
    ...[6, 5, 4, 3, 2].map((id) => `Run ${id} waits for review`),
    "Run 8 was rejected",
    "Run 7 was rejected",
  ]);
  expect(listed).toContain("Run 6 waits for review\n  files: file-6\n  summary: Made 6.\n");
  expect(listed).toContain(`files: file-7\n  summary: Made 7.\n  the user's reason: ${why.replace("@", "\\@")}\n`);
  expect(listed).toContain("Run 8 was rejected\n  files: file-8\n");

  expect(await box.json(["spend", "job"])).toMatchObject([{ key: "job", runs: 10, accepted: 1, rejected: 2 }]);
  expect((await box.run(["spend"])).stdout).toContain("1 of 3 (33%)");
});

scenario("the API rejects with a reason, a task with no branch keeps one too, and spend takes a name", async (box) => {
  const repo = new Reviewed(box, '[harness.other]\ncommand = ["false"]\nparams = { x = "" }').tidy();
  await repo.night("touch new");
  await box.run(["run", "other", "--set", "x=1"]);
  await box.serve();

  expect((await box.api("POST", "/v1/runs/1/reject", '{"message":"no"}')).body.run.rejection).toBe("no");
  expect(await box.json(["reject", "1"])).toMatchObject([{ repeated: true, run: { rejection: "no" } }]);
  expect(await box.json(["reject", "2", "-m", "stale"])).toMatchObject([{ run: { rejection: "stale" } }]);
  expect((await box.run(["describe", "1"])).stdout).toMatch(/rejected for +no\n/);
  expect(await box.json(["spend", "other"])).toMatchObject([{ key: "other", rejected: 0 }]);
  expect((await box.run(["spend", "nobody"])).code).not.toBe(0);
});

scenario("review names the files in which a branch conflicts with its target as that is now", async (box) => {
  const repo = new Reviewed(box).tidy();
  await repo.night("echo fixed > src/app.txt; echo new > 'né w'");
  await repo.night("touch other");
  const conflicts = async () => (await box.json(["review"])).map((run) => run.conflicts);
  expect(await conflicts()).toEqual([[], []]);

  repo.commit({ "src/app.txt": "mended\n", "né w": "mine\n" });
  await box.run(["runs"]);
  expect(await conflicts()).toEqual([["né w", "src/app.txt"], []]);
  expect((await box.run(["review"])).stdout).toContain("     conflicts in né w, src/app.txt\n");

  repo.git("reset", "-q", "--hard", "HEAD~");
  await box.serve();
  expect((await box.api("GET", "/v1/review")).body.map((run) => run.conflicts)).toEqual([[], []]);
});

scenario("review shows what the whole task has cost", async (box) => {
  const repo = new Reviewed(box).tidy();
  const result = { type: "result", subtype: "success", is_error: false, result: "Done.", total_cost_usd: 0.25 };
  box.script("claude", `echo more >> file; echo '${JSON.stringify(result)}'`);
  box.config(`[harness.job]\nharness = "claude-code"\nprompt = "go"\nworktree = true\nworkdir = "${repo.path}"`);
  await box.run(["run", "job"]);
  await box.run(["reply", "1", "more"]);

  expect(await box.json(["review"])).toMatchObject([{ id: 2, cost_usd: 0.25, task_cost_usd: 0.5 }]);
  expect((await box.run(["review"])).stdout).toContain("$0.50");
});

scenario("after the target moves, a listing starts no git for a branch whose files it left alone", async (box) => {
  const repo = new Reviewed(box).tidy();
  wrapGit(box, 'echo >> ~/calls; exec $git "$@"');
  const counts = [];
  for (const names of ["a", "bcd"]) {
    for (const name of names) await repo.night(`echo ${name} > ${name}`);
    await box.run(["runs"]);
    repo.commit({ unrelated: names });
    box.write("calls", "");
    await box.run(["tasks"]);
    counts.push(box.read("calls").length);
  }
  expect(counts).toEqual([3, 3]);

  repo.commit({ b: "b\n" }, "squashed");
  repo.user("merge", "-q", "-s", "ours", "-m", "taken as it is", "harness/job/3");
  expect(await repo.states()).toEqual(["waiting", "accepted", "accepted", "waiting"]);
});
