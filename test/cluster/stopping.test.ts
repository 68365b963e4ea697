import { expect } from "bun:test";
import { end, prints } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { Gate } from "./gate.ts";
import { onCluster, sh } from "./support.ts";

/** Shell that works until SIGTERM, and leaves a file for each of the two. */
const working = (more = ":") => `trap 'touch terminated; exit' TERM; touch begun; sleep 600 & ${more}; wait`;
const inWorktree = { workdir: "~/repo", worktree: true };

async function expectEndedAndHome(box, repo, run) {
  expect(repo.workOf(run)).toEqual(["A\tbegun", "A\tterminated"]);
  await box.untilNoPods();
}

onCluster("stop ends the work in the Pod, and brings the branch home", async (box) => {
  const [repo, gate] = [new Repository(box), new Gate(box)];
  box.configure({ job: { command: sh(working(gate.wait)), ...inWorktree } });
  await box.serve();
  await box.run(["trigger", "job"]);
  await gate.untilWaiting();

  expect(await box.run(["stop", "job"])).toMatchObject({ code: 0 });

  const run = await box.untilRecord(1);
  expect(run).toMatchObject({ outcome: "cancelled", reason: "operator" });
  await expectEndedAndHome(box, repo, run);
});

onCluster("stop does the same when the run's owner has been killed", async (box) => {
  const [repo, gate] = [new Repository(box), new Gate(box)];
  box.configure({ job: { command: sh(working(gate.wait)), ...inWorktree } });
  const owner = box.start(["run", "job"]);
  await gate.untilWaiting();
  await end(owner, "SIGKILL");

  expect(await box.run(["stop", "job"])).toMatchObject({ code: 0 });

  const run = await box.untilRecord(1);
  expect(run).toMatchObject({ outcome: "cancelled", reason: "operator" });
  await expectEndedAndHome(box, repo, run);
});

onCluster("timeout ends the work in the Pod, and brings the branch home", async (box) => {
  const repo = new Repository(box);
  box.configure({ job: { command: sh(working()), timeout: "10s", ...inWorktree } });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "timed_out", reason: "timeout" });
  await expectEndedAndHome(box, repo, run);
});

onCluster("a cost cap ends an agent that would not end by itself", async (box) => {
  const repo = new Repository(box);
  const usage = { input_tokens: 200_000, output_tokens: 0 };
  const spends = prints({ type: "assistant", message: { id: "1", model: "claude-opus-5", content: [], usage } });
  box.write("repo/agent", `#!/bin/sh\n${working(spends)}\n`, 0o755);
  repo.git("add", "agent");
  repo.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "Add an agent", "agent");
  const agent = { harness: "claude-code", executable: "agent", prompt: "go", env: { PATH: ".:/bin" } };
  box.configure({ job: { ...agent, max_cost_usd: 0.5, ...inWorktree } });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "failed", reason: "budget", cost_usd: 1 });
  await expectEndedAndHome(box, repo, run);
});

onCluster("what ignores SIGTERM, or has left the step's group, is ended too", async (box) => {
  const [repo, gate] = [new Repository(box), new Gate(box)];
  const detached = `(setsid sh -c 'trap "touch detached; exit" TERM; ${gate.wait}' &)`;
  box.configure({ job: { command: sh(`touch begun; ${detached}; trap '' TERM; sleep 600`), ...inWorktree } });
  const owner = box.start(["run", "job"]);
  await gate.untilWaiting();

  await end(owner, "SIGINT");

  const run = await box.untilRecord(1);
  expect(run).toMatchObject({ outcome: "interrupted", reason: "shutdown" });
  expect(repo.workOf(run)).toEqual(["A\tbegun", "A\tdetached"]);
  await box.untilNoPods();
});

onCluster("an agent that ends every `sleep` in its Pod ends nothing of Harness's", async (box) => {
  box.configure({ job: { command: sh("for turn in 1 2 3 4; do sleep 0.4; killall -q sleep; done; echo done") } });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "done" });
});

onCluster("output arrives whole though the agent keeps killing the commands that send it", async (box) => {
  const script = "for turn in $(seq 100); do seq 10000; killall -q dd stat; done; exit 0";
  box.configure({ job: { command: sh(script) } });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });

  const turn = Array.from({ length: 10_000 }, (_, index) => `${index + 1}\n`).join("");
  expect(Bun.hash(box.read(`${box.state}/runs/1/agent.stdout`))).toBe(Bun.hash(turn.repeat(100)));
});
