import { expect } from "bun:test";
import { onTerminal } from "../support/dashboard.ts";
import { atGate, claude, GATE, notify, prints, result, untilAlert } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane } from "../support/tmux.ts";
import { job } from "../support/toml.ts";

const QUESTION = "**NEEDS YOU:** Postgres or SQLite?\n\n- Postgres\n- SQLite";
const ASKS = `touch begun\n${prints(result(`I began.\n\n${QUESTION}`, { session_id: "s" }))}`;
const ASKED = { outcome: "failed", reason: "needs_human", message: QUESTION };
const IN_REPO = { workdir: "~/repo", worktree: true };

scenario("a question keeps the work back, is shown everywhere, and serve delivers its answer", async (box) => {
  const repo = new Repository(box);
  box.stub("claude", ASKS);
  box.stub("publish", "");
  box.config(job({ ...IN_REPO, prompt: "go", retries: 1, retry_delay: "0s", on_success: ["publish"] }) + notify());

  const asked = await box.run(["run", "job", "--json"]);

  expect(JSON.parse(asked.stdout)).toMatchObject({ ...ASKED, id: 1 });
  expect(asked.stderr).toContain("harness reply 1 MESSAGE");
  expect(box.calls("claude")[0].argv.join(" ")).toMatch(/--append-system-prompt .*NEEDS YOU:/s);
  expect([repo.changesOn("harness/job/1"), box.calls("publish")]).toEqual([["A\tbegun"], []]);
  expect(await untilAlert(box, "failed", "needs_human")).toMatchObject({ next: "harness reply 1 MESSAGE" });
  expect((await box.run(["tasks"])).stdout).toMatch(/1 {2}\? job: by hand +Postgres or SQLite\?/);
  expect((await box.run(["digest"])).stdout).toMatch(/Postgres or SQLite\?.*harness reply 1 MESSAGE/s);
  expect((await box.json(["describe", "1"])).messages).toEqual([{ from: "agent", text: QUESTION, after_run: 1 }]);
  expect((await box.run(["publish", "1"])).code).toBe(1);

  box.stub("claude", prints(result("Done.", { session_id: "s" })));
  expect((await box.run(["reply", "--queue", "1", "SQLite."])).stderr).toContain("serve is not running");
  expect(await box.json(["reply", "--queue", "1", "In one file."])).toMatchObject({ id: 2, outcome: "queued" });
  await box.serve();

  expect(await box.untilRun("job", (run) => run.outcome === "success")).toMatchObject({ id: 2, reply_to: 1 });
  expect(box.calls("claude")[1].stdin).toBe("SQLite.\n\nIn one file.");
  expect(box.calls("publish").length).toBe(1);
});

scenario("a fallback and a loop's implementer can ask, and a plain job cannot", async (box) => {
  new Repository(box);
  box.stub("claude", ASKS);
  box.replay("gemini", "gemini-401", 41);
  const runWith = (keys) => {
    box.config(job({ prompt: "go", ...keys }));
    return box.json(["run", "job"]);
  };

  expect(await runWith({})).toMatchObject({ outcome: "success" });
  expect(await runWith({ ...IN_REPO, loop: { max_ticks: 3 } })).toMatchObject({ ...ASKED, ticks: 1 });
  expect(await runWith({ ...IN_REPO, harness: "gemini", fallback: { harness: "claude-code" } })).toMatchObject({
    reason: "needs_human",
    message: expect.stringContaining(QUESTION),
  });
  expect(box.calls("gemini")[0].stdin).toMatch(/NEEDS YOU:.*\n\ngo/s);
  expect(box.calls("claude").map(({ argv }) => argv.join().includes("NEEDS YOU"))).toEqual([false, true, true]);
});

scenario("a message reaches a running task after its run, and a queued one with its prompt", async (box) => {
  box.stub("claude", `${GATE}\n${prints(result("Done.", { session_id: "s" }))}`);
  box.config(claude("job", 'params = { n = "0" }'));
  await box.serve();
  for (const n of [1, 2]) await box.run(["trigger", "job", "--set", `n=${n}`]);
  await atGate(box);

  expect((await box.run(["reply", "--queue", "1", "Also this."])).stdout).toContain("once run 1 has ended");
  await box.api("POST", "/v1/runs/2/reply", JSON.stringify({ message: "Mind that.", queue: true }));
  box.write("go", "");

  await box.untilRun("job", (run) => run.id === 3 && run.outcome === "success");
  await box.untilRun("job", (run) => run.id === 2 && run.outcome === "success");
  const prompts = box.calls("claude").map(({ argv }) => argv.at(-1));
  expect(prompts).toEqual(["go", "go\n\n## Added since\n\nMind that.\n", "Also this."]);

  // A serve that has nothing to do sees it too.
  await box.run(["reply", "--queue", "3", "And this."]);
  await box.untilRun("job", (run) => run.id === 4 && run.outcome === "success");
});

onTerminal("the dashboard shows the whole question while it is being answered", async (box) => {
  new Repository(box);
  box.stub("claude", ASKS);
  box.config(job({ ...IN_REPO, prompt: "go" }));
  await box.run(["run", "job"]);
  box.stub("claude", prints(result("Done.", { session_id: "s" })));
  const pane = new Pane(box, []);
  await pane.shows(/› 1 +\? .*Postgres or SQLite\?/);

  pane.press("r");
  await pane.shows(/Reply to run 1.*\n› message.*\n\n Postgres or SQLite\?\n\n - Postgres\n - SQLite/);
  pane.type("SQLite.");
  pane.press("Enter");

  await box.untilRun("job", (run) => run.outcome === "success");
  expect(box.calls("claude")[1].argv.at(-1)).toBe("SQLite.");
});
