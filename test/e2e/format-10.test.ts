/** A store that the binary of commit 9086b8c left, with work in every form, opens whole. */
import { expect } from "bun:test";
import { convertPlans } from "../../src/store/migrations/plans.ts";
import { install } from "../support/format-10/fixture.ts";
import { expectWorkDoneOnce, furnish } from "../support/format-10/work.ts";
import { history } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";

function installed(box) {
  const sender = furnish(box);
  return { sender, ...install(box) };
}

/** The message of a run that has not ended says what it waits for, which a later version may word otherwise. */
const lasting = ({ message, ...run }) => (run.ended_at ? { ...run, message } : run);

scenario("a store of format 10 shows the same runs, harnesses, spend and undelivered alerts", async (box) => {
  const { shown } = installed(box);

  const owedRelease = { harness: "held-plain", trigger: "release", outcome: "queued" };
  expect(await history(box)).toMatchObject([...shown.runs.map(lasting), owedRelease]);
  expect(await box.json(["list"])).toMatchObject(shown.harnesses);
  expect(await box.json(["spend"])).toMatchObject(shown.spend);
  expect((await box.json(["digest"])).undelivered_alerts).toMatchObject(shown.undelivered);
});

scenario("a store of format 10 shows the same logs, prompts, review list and diffs", async (box) => {
  const { shown } = installed(box);
  const printed = async (...args) => (await box.run(args)).stdout;

  for (const [id, log] of Object.entries(shown.logs)) expect(await printed("logs", id)).toBe(log);
  for (const [id, prompt] of Object.entries(shown.prompts)) expect(await printed("logs", id, "--prompt")).toBe(prompt);
  expect(await box.json(["review"])).toMatchObject(shown.review.map((id) => shown.runs.find((run) => run.id === id)));
  for (const [id, diff] of Object.entries(shown.diffs)) expect(await box.json(["diff", id])).toMatchObject(diff);
});

scenario("serve does each live and waiting piece of work in a store of format 10 once, with its input", async (box) => {
  const { sender, shown } = installed(box);

  const serve = await sender.serve(box);

  await expectWorkDoneOnce(box, sender, serve, shown, ["live-command"]);
});

scenario("a watched file of format 10 does not fire again when its waiting run only touches it", async (box) => {
  const { sender } = installed(box);
  box.script("work", `[ $HARNESS_NAME != watcher ] || { cat >>~/read; touch ~/inbox/orders.txt; }`);
  box.write("go", "");
  await sender.serve(box);
  await box.untilRun("watcher");

  box.write("inbox/last.txt", ", and the last");

  await until("the last file has run", () => box.read("read").includes("last"));
  expect(box.read("read")).toBe("seven orders, and the last");
});

scenario("a branch of format 10 is accepted, and the branch that it superseded stays", async (box) => {
  const { repo, shown } = installed(box);
  const [failed, retry] = shown.runs.filter((run) => run.harness === "mended");
  expect(repo.branches()).toEqual(expect.arrayContaining([failed.branch, retry.branch]));

  expect(await box.json(["accept", `${retry.id}`])).toMatchObject([{ into: "main", run: { review: "accepted" } }]);

  expect(repo.git("show", `main:run-${retry.id}.txt`)).toBe("mended");
  expect(repo.branches().filter((branch) => branch.includes("mended"))).toEqual([failed.branch]);
});

scenario("a run that failed under format 10 is run again with its parameters and its payload", async (box) => {
  const { shown } = installed(box);
  const { id } = shown.runs.find((run) => run.harness === "broken");

  expect(await box.json(["rerun", `${id}`])).toMatchObject({ outcome: "success", params: { item: "a b=c" } });

  expect(box.read("begun")).toBe("broken a b=c what broke it\n");
});

scenario("converting the plans of format 10 a second time, as after a kill, changes nothing more", async (box) => {
  installed(box);
  const plans = () =>
    [...new Bun.Glob("runs/*/plan.json").scanSync(box.state)].sort().map((path) => box.read(`${box.state}/${path}`));

  convertPlans(null, box.state);
  const once = plans();
  convertPlans(null, box.state);

  expect(plans()).toEqual(once);
  expect(JSON.parse(box.read(`${box.state}/runs/4/plan.json`)).continuation).toMatchObject({
    from: 3,
    sessionId: "of-chat",
    messages: [{ from: "user", text: "Please shorten" }],
    branch: { name: "harness/chat/3" },
  });
});
