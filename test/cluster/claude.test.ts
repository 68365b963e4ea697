/** The real claude in a Pod, against the mock model. */
import { expect } from "bun:test";
import { respond } from "../agents/mock/respond.ts";
import { adding, say, shell, steps } from "../agents/mock/script.ts";
import { CLIS } from "../agents/support/clis.ts";
import { Repository } from "../support/repository.ts";
import { AGENT_IMAGE, onCluster, sh } from "./support.ts";

/** Configures `job`, and returns the turns that its model hears. */
function claudeJob(box, script, keys) {
  const turns = [];
  const url = box.listen((request) =>
    respond(request, (heard) => {
      if (heard.tools.length === 0) return { text: "A title" };
      turns.push(heard);
      return script(heard);
    }),
  );
  const { kind, model, env } = CLIS.claude;
  box.configure({ job: { harness: kind, model, env: env(url), auto_accept: true, ...keys } }, { image: AGENT_IMAGE });
  return turns;
}

onCluster("claude works in a Pod, is checked there and answered, and its branch is accepted", async (box) => {
  const [TASK, MESSAGE] = ["Mend the app.", "Now note it in the changelog."];
  const repo = new Repository(box);
  const script = (heard) => {
    const isReply = heard.user.join().includes(MESSAGE);
    if (heard.toolResults.join().includes(isReply ? "noted-2" : "mended-2"))
      return say(isReply ? "Noted." : "Mended.")(heard);
    const mend = "echo mended-$((1+1)) | tee src/app.txt; uname -n >host";
    return shell(isReply ? "cat src/app.txt >changelog; echo noted-$((1+1))" : mend)(heard);
  };
  const turns = claudeJob(box, script, {
    prompt: TASK,
    workdir: "~/repo",
    worktree: true,
    check: sh('echo "checked $(cat src/app.txt) on $(uname -n)"'),
  });
  const before = repo.checkout();

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "success", answer: "Mended.", runner: "fleet", review: "waiting" });
  expect(run.cost_usd).toBeGreaterThan(0);
  expect(repo.workOf(run)).toEqual(["A\thost", "M\tsrc/app.txt"]);
  const host = repo.git("show", `${run.branch}:host`);
  expect(run.location).toMatch(new RegExp(`^pod ${host} on node[12]$`));
  expect((await box.run(["logs", "job", "--raw"])).stdout).toContain(`checked mended-2 on ${host}`);
  expect(repo.checkout()).toEqual(before);

  const reply = await box.json(["reply", `${run.id}`, MESSAGE]);

  expect(reply).toMatchObject({ outcome: "success", answer: "Noted.", branch: run.branch, base: run.base });
  expect(turns.find((heard) => heard.user.join().includes(MESSAGE)).user.join()).toContain(TASK);

  expect(await box.run(["accept", `${reply.id}`])).toMatchObject({ code: 0 });
  expect([box.read("repo/src/app.txt"), box.read("repo/changelog")]).toEqual(["mended-2\n", "mended-2\n"]);
  expect(repo.branches()).toEqual(["main"]);
  await box.untilNoPods();
});

onCluster("a loop's roles and check share one Pod, and its ticks come home", async (box) => {
  const OBJECTION = "It is only half mended";
  const repo = new Repository(box);
  const implement = (heard) => {
    const text = heard.user.join().includes(OBJECTION) ? "whole" : "half";
    return steps(shell(`echo ${text} >src/app.txt; uname -n >>src/hosts`), say("I changed it."))(heard);
  };
  const verify = steps(shell("cat src/app.txt; touch litter"), ({ toolResults: [text] }) => ({
    text: JSON.stringify(
      text.includes("whole") ? { verdict: "pass", reason: "Good" } : { verdict: "fail", reason: OBJECTION },
    ),
  }));
  claudeJob(box, (heard) => (heard.user.join().includes("Be the judge.") ? verify : implement)(heard), {
    prompt: "Mend the app.",
    workdir: "~/repo",
    check: ["test", "-s", "src/hosts"],
    loop: { allowed_paths: ["src/**"], verify: { prompt: "Be the judge." }, orchestrate: false },
  });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "success", ticks: 2, message: "Good" });
  expect(repo.workOf(run)).toEqual(["M\tsrc/app.txt", "A\tsrc/hosts"]);
  expect(["~", ""].map((back) => repo.git("show", `${run.branch}${back}:src/app.txt`))).toEqual(["half", "whole"]);
  const pod = run.location.split(" ")[1];
  expect(repo.git("show", `${run.branch}:src/hosts`)).toBe(`${pod}\n${pod}`);
  await box.untilNoPods();
});

onCluster("a cost cap ends claude in its Pod, and its work so far comes home", async (box) => {
  const repo = new Repository(box);
  // The second call passes the cap. Its tool never returns, so only Harness can end the run.
  const cheap = shell("echo begun >work");
  const dear = adding({ usage: { input: 120_000, output: 0 } }, shell("sleep 600", { timeout: 600_000 }));
  const turns = claudeJob(box, steps(cheap, dear), {
    prompt: "Go.",
    workdir: "~/repo",
    worktree: true,
    max_cost_usd: 0.5,
  });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "failed", reason: "budget" });
  expect(run.cost_usd).toBeGreaterThan(0.5);
  expect(repo.workOf(run)).toEqual(["A\twork"]);
  await box.untilNoPods();
  expect(turns).toHaveLength(2);
});
