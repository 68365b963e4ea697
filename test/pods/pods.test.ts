/** Runs in Pods, through the stand-in kubectl. What only Kubernetes can show is in test/cluster. */
import { expect } from "bun:test";
import { expectMerged, moveMain, RESOLVES } from "../support/merging.ts";
import { end, history, prints, result } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { until } from "../support/wait.ts";
import { GATE, podScenario } from "./cluster.ts";

const sh = (script) => ["sh", "-c", script];
const failedWith = (words) => ({ outcome: "failed", reason: "runner", message: expect.stringMatching(words) });
const IN_WORKTREE = { workdir: "~/repo", worktree: true };

const rawLog = async (box) => (await box.run(["logs", "job", "--raw"])).stdout;
const untilLogged = (box, text) => until(`the log has "${text}"`, async () => (await rawLog(box)).includes(text));
const untilPending = (box, words) => box.untilRun("job", ({ pending }) => words.test(pending));

/** Has a serve start the job, and returns that serve. */
async function trigger(box) {
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  return serve;
}

podScenario(
  "a command runs in a Pod with its own env and none of this machine's, and the Pod is deleted",
  async (box, cluster) => {
    cluster.configure({ command: sh('echo "$PWD $GIVEN [$INHERITED]"'), env: { GIVEN: "it's $5" } });

    const run = await box.json(["run", "job"], { env: { INHERITED: "from the shell" } });

    expect(run).toMatchObject({ outcome: "success", answer: "/harness/work it's $5 []" });
    expect(run.location).toMatch(/^pod harness-\S+ on node1$/);
    expect(cluster.pods()).toEqual([]);
  },
);

podScenario("a command that fails in a Pod keeps its exit code and its last words", async (box, cluster) => {
  cluster.configure({ command: sh("echo out of luck >&2; exit 3") });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "failed", reason: "exit", exit_code: 3 });
  expect(run.message).toContain("out of luck");
  expect(cluster.pods()).toEqual([]);
});

podScenario("a program that the image lacks is named", async (box, cluster) => {
  cluster.configure({ command: ["no-such-program"] });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "failed", message: expect.stringContaining("was not found in the Pod") });
  expect(cluster.pods()).toEqual([]);
});

podScenario(
  "a Pod's output can be read while it runs, and arrives whole with its streams apart",
  async (box, cluster) => {
    cluster.configure({ command: sh(`echo begun; echo aside >&2; ${GATE}; seq 50000`) });
    await trigger(box);

    await untilLogged(box, "begun");
    cluster.letThrough();

    expect(await box.untilRun("job")).toMatchObject({ outcome: "success" });
    const numbers = Array.from({ length: 50_000 }, (_, index) => `${index + 1}\n`).join("");
    expect(Bun.hash(box.read(`${box.state}/runs/1/agent.stdout`))).toBe(Bun.hash(`begun\n${numbers}`));
    expect(box.read(`${box.state}/runs/1/agent.stderr`)).toBe("aside\n");
  },
);

podScenario(
  "an agent's commits and loose files come home from its Pod, where the check saw them",
  async (box, cluster) => {
    const repo = new Repository(box);
    const before = repo.checkout();
    const work = "echo mended >src/app.txt; git commit -qam 'Mend the app'; echo loose >notes.txt";
    cluster.share("claude", `#!/bin/sh\n${work}\n${prints(result("Mended.", { total_cost_usd: 0.25 }))}\n`, 0o755);
    cluster.configure({
      harness: "claude-code",
      prompt: "go",
      auto_accept: true,
      env: { PATH: "/shared:/usr/bin:/bin" },
      worktree_setup: sh("mkdir ignored; touch ignored/built"),
      check: sh("grep -q mended src/app.txt && test -e notes.txt && test -e ignored/built"),
      ...IN_WORKTREE,
    });

    const run = await box.json(["run", "job"]);

    expect(run).toMatchObject({ outcome: "success", answer: "Mended.", cost_usd: 0.25 });
    expect(repo.workOf(run)).toEqual(["A\tnotes.txt", "M\tsrc/app.txt"]);
    expect(repo.git("log", "--format=%s", `main..${run.branch}`)).toContain("Mend the app");
    expect(repo.checkout()).toEqual(before);
    expect(cluster.pods()).toEqual([]);
  },
);

podScenario("an agent's side files are read from the Pod while it runs, across a rotation", async (box, cluster) => {
  const call = (input) => ({ attributes: { "gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": input } });
  const file = "$COPILOT_OTEL_FILE_EXPORTER_PATH";
  const script = `${prints(call(600))} >"${file}"; sleep 1; mv "${file}" "\${${file.slice(1)}%.json}-1.json"
${prints(call(700))} >"${file}"; sleep 600`;
  cluster.share("copilot", `#!/bin/sh\n${script}\n`, 0o755);
  cluster.configure({ harness: "copilot", prompt: "go", max_tokens: 1000, env: { PATH: "/shared:/usr/bin:/bin" } });

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "budget", tokens: { input: 1300 } });
});

podScenario("a Pod whose work cannot be brought home is left, and the run says so", async (box, cluster) => {
  new Repository(box);
  cluster.configure({ command: sh("echo work >file; rm -r /harness/git/objects"), ...IN_WORKTREE });

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject(failedWith(/could not be brought home/));
  expect(run.message).toContain(`pod ${cluster.pods()[0]} is left`);
});

for (const [what, script] of [
  ["resolves", RESOLVES],
  ["resolves and commits", `${RESOLVES}; git commit -qa --no-edit`],
]) {
  podScenario(
    `a reply in a Pod ${what} a conflict with its target, and the merge has both parents`,
    async (box, cluster) => {
      const repo = new Repository(box);
      const configure = (work) => cluster.configure({ command: sh(work), prompt: "go", ...IN_WORKTREE });
      configure("echo fixed > src/app.txt");
      const first = await box.json(["run", "job"]);
      const main = moveMain(box, repo);
      configure(script);

      const run = await box.json(["reply", "1", "go on"]);

      expectMerged(repo, first, run, main);
      expect(run.answer).toBe(`1\n${main}`);
    },
  );
}

podScenario("accept checks the merged tree in a Pod, and deletes that", async (box, cluster) => {
  const repo = new Repository(box);
  cluster.configure({ command: sh("touch new"), check: sh('echo "in $PWD"; ! test -e others.txt'), ...IN_WORKTREE });
  await box.run(["run", "job"]);
  moveMain(box, repo);

  expect((await box.run(["accept", "1"])).stderr).toContain("check exited with status 1: in /harness/work");
  expect(cluster.pods()).toEqual([]);
});

podScenario("timeout ends the work in a Pod", async (box, cluster) => {
  cluster.configure({ command: ["sleep", "600"], timeout: "1s" });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "timed_out", reason: "timeout" });
  expect(cluster.pods()).toEqual([]);
});

podScenario("stop lets the work in a Pod clean up, and brings the branch home", async (box, cluster) => {
  const repo = new Repository(box);
  cluster.configure({ command: sh(`trap ': >terminated; exit' TERM; : >begun; ${GATE}`), ...IN_WORKTREE });
  await trigger(box);
  await cluster.untilAtGate();

  expect(await box.run(["stop", "job"])).toMatchObject({ code: 0 });

  const run = await box.untilRun("job");
  expect(run).toMatchObject({ outcome: "cancelled", reason: "operator" });
  expect(repo.workOf(run)).toEqual(["A\tbegun", "A\tterminated"]);
  expect(cluster.pods()).toEqual([]);
});

podScenario("the next serve adopts a run in its Pod after kill -9, and starts nothing twice", async (box, cluster) => {
  const repo = new Repository(box);
  cluster.configure({ command: sh(`echo before; ${GATE}; echo after | tee file`), ...IN_WORKTREE });
  const killed = await trigger(box);
  await untilLogged(box, "before");
  await end(killed, "SIGKILL");

  const serve = await box.serve();
  await until("the run is adopted", () => serve.stdout.includes("adopted run 1"));
  cluster.letThrough();

  const run = await box.untilRun("job");
  expect(run).toMatchObject({ id: 1, outcome: "success" });
  expect(await rawLog(box)).toBe("before\nafter\n");
  expect(repo.workOf(run)).toEqual(["A\tfile"]);
  expect([cluster.arrivals(), cluster.pods()]).toEqual([[1], []]);
});

podScenario("a run that ends in its Pod while no serve lives keeps its exit code", async (box, cluster) => {
  cluster.configure({ command: sh(`${GATE}; touch /shared/ended; exit 3`) });
  const killed = await trigger(box);
  await cluster.untilAtGate();
  await end(killed, "SIGKILL");
  cluster.letThrough();
  await cluster.untilShared("ended");

  await box.serve();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "failed", reason: "exit", exit_code: 3 });
  expect([cluster.arrivals(), cluster.pods()]).toEqual([[1], []]);
});

podScenario("a broken connection is made again, and no output is lost or repeated", async (box, cluster) => {
  cluster.configure({ command: sh(`echo before; ${GATE}; echo meanwhile; touch /shared/ended`) });
  await trigger(box);
  await untilLogged(box, "before");

  const mend = cluster.cut();
  await untilPending(box, /out of reach.*Unable to connect/s);
  cluster.letThrough();
  await cluster.untilShared("ended");
  mend();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "success", pending: null });
  expect(await rawLog(box)).toBe("before\nmeanwhile\n");
  expect([cluster.arrivals(), cluster.pods()]).toEqual([[1], []]);
});

podScenario("a run waits for a cluster that is out of reach when it starts", async (box, cluster) => {
  cluster.configure({ command: ["echo", "started"] });
  const mend = cluster.cut();
  await trigger(box);
  await untilPending(box, /Unable to connect/);

  mend();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "success", answer: "started" });
});

podScenario("a Pod that cannot start says why, and is deleted when its run is stopped", async (box, cluster) => {
  cluster.configure({ command: ["true"] }, { image: "missing" });
  await trigger(box);
  await untilPending(box, /ErrImageNeverPull.*"missing"/);

  await box.run(["stop", "job"]);

  expect(await box.untilRun("job")).toMatchObject({ outcome: "cancelled", reason: "operator" });
  expect(cluster.pods()).toEqual([]);
});

podScenario("a Pod that cannot start fails its run at start_timeout", async (box, cluster) => {
  cluster.configure({ command: ["true"] }, { image: "missing", start_timeout: "2s" });

  expect(await box.json(["run", "job"])).toMatchObject(failedWith(/did not start within 2s/));
  expect(cluster.pods()).toEqual([]);
});

podScenario("a Pod that the cluster refuses fails its run with the cause", async (box, cluster) => {
  cluster.configure({ command: ["true"] });
  cluster.refusePods('Error from server (Forbidden): pods is forbidden: User "harness" cannot create resource "pods"');

  expect(await box.json(["run", "job"])).toMatchObject(failedWith(/cannot create resource "pods"/));
});

podScenario("a Pod that an admission webhook or policy denies fails its run at once", async (box, cluster) => {
  const denied = 'error when creating "STDIN": admission webhook "validate.kyverno.svc-fail" denied the request:';
  cluster.configure({ command: ["true"] }, { start_timeout: "1h" });

  for (const denial of [
    `Error from server: ${denied} \n\nresource Pod/default/a was blocked due to the following policies\n\nneeds a team`,
    `Error from server: ${denied} \n\n${"another-rule: it is broken too\n".repeat(500)}needs a team`,
    `Warning: an old API\nError from server (a reason (of its own)): ${denied} needs a team`,
    `The pods "a" is invalid: : ValidatingAdmissionPolicy 'p' with binding 'b' denied request: needs a team`,
  ]) {
    cluster.refusePods(denial);
    expect(await box.json(["run", "job"])).toMatchObject(failedWith(/denied (the )?request.*needs a team/));
  }
});

for (const passing of [
  'Error from server (InternalError): Internal error occurred: failed calling webhook "a.example": i/o timeout',
  'Error from server (Forbidden): error when creating "STDIN": pods "a" is forbidden: exceeded quota: pods',
]) {
  podScenario(`a Pod is asked for again after: ${passing}`, async (box, cluster) => {
    cluster.configure({ command: ["true"] });
    cluster.refusePods(passing);
    const run = box.start(["run", "job"]);
    await box.untilRun("job", (record) => JSON.stringify(record).includes("Error from server"));

    cluster.admitPods();

    expect(await run.done).toMatchObject({ code: 0 });
  });
}

for (const [podFile, value] of [
  ["", "true"],
  ["metadata: { annotations: { team: a } }", "true"],
  ["metadata: { annotations: { karpenter.sh/do-not-disrupt: null } }", undefined],
]) {
  podScenario(`Karpenter's do-not-disrupt is ${value} with the pod_file "${podFile}"`, async (box, cluster) => {
    cluster.configure({ command: sh(GATE) }, podFile ? { pod_file: box.write("pod.yaml", podFile) } : {});
    const run = box.start(["run", "job"]);
    await cluster.untilAtGate();

    const { annotations } = cluster.manifest().metadata;
    expect([annotations["harness/name"], annotations["karpenter.sh/do-not-disrupt"]]).toEqual(["job", value]);
    cluster.letThrough();
    expect(await run.done).toMatchObject({ code: 0 });
  });
}

podScenario("a Pod that vanishes fails its run, and the retry gets a new one", async (box, cluster) => {
  cluster.configure({ command: sh(`[ $HARNESS_RUN_ID = 2 ] || { ${GATE}; }`), retries: 1, retry_delay: 0 });
  const run = box.start(["run", "job"]);
  await cluster.untilAtGate();

  cluster.deletePods();

  expect(await run.done).toMatchObject({ code: 0 });
  expect(await history(box)).toMatchObject([failedWith(/deleted/), { outcome: "success", attempt: 2 }]);
  expect(cluster.pods()).toEqual([]);
});

podScenario("a Pod that vanishes while no serve lives is not made again", async (box, cluster) => {
  cluster.configure({ command: sh(GATE) });
  const killed = await trigger(box);
  await cluster.untilAtGate();
  await end(killed, "SIGKILL");
  cluster.deletePods();

  await box.serve();

  expect(await box.untilRun("job")).toMatchObject(failedWith(/deleted/));
  expect([cluster.arrivals(), cluster.pods()]).toEqual([[1], []]);
});

podScenario("outer_env_file stays on this machine", async (box, cluster) => {
  box.write("push.env", "PUSH=publishes-0123456789\n");
  const command = sh('echo "[$PUSH]"; ! grep -rqs "publishes-[0]123" /harness /proc/self/environ');
  cluster.configure({ command, outer_env_file: "~/push.env", on_success: sh('echo "$PUSH" >~/pushed') });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "[]" });
  expect(box.read("pushed")).toBe("publishes-0123456789\n");
});

podScenario("a step in a Pod is ended at its deadline while no serve lives", async (box, cluster) => {
  cluster.configure({ command: sh(`trap 'touch /shared/ended; exit 0' TERM; ${GATE}`), timeout: "5s" });
  const killed = await trigger(box);
  await cluster.untilAtGate();
  await end(killed, "SIGKILL");
  await cluster.untilShared("ended");

  await box.serve();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "timed_out", reason: "timeout" });
  expect(cluster.pods()).toEqual([]);
});
