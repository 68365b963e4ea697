import { expect } from "bun:test";
import { end, history, shell } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane, TMUX } from "../support/tmux.ts";
import { isAlive } from "../support/wait.ts";

/** A job that adds `new.slow` in a worktree. The first time that git runs this kind of filter, it waits for `go`. */
function withSlowFilter(box, kind, ...keys) {
  const repo = new Repository(box, {
    ".gitattributes": "old.slow filter=smudge\nnew.slow filter=clean\n",
    "old.slow": "old\n",
  });
  box.script("filter", "[ -e ~/filtering ] || { echo $$ >~/filtering; until [ -e ~/go ]; do sleep 0.05; done; }; cat");
  repo.git("config", `filter.${kind}.${kind}`, "filter");
  box.config(shell("job", "touch ~/ran; echo new >new.slow", 'workdir = "~/repo"', "worktree = true", ...keys));
  return repo;
}

function expectNothingLeft(box, repo, filter) {
  expect([isAlive(filter), box.has("ran")]).toEqual([false, false]);
  expect([repo.branches(), repo.checkout().folders]).toEqual([["main"], []]);
}

scenario("a checkout that hangs meets the run's timeout", async (box) => {
  const repo = withSlowFilter(box, "smudge", 'timeout = "3s"');

  box.start(["run", "job"]);

  expect(await box.untilRun("job")).toMatchObject({ outcome: "timed_out", reason: "timeout" });
  expectNothingLeft(box, repo, await box.untilPid("filtering"));
});

scenario("a checkout that hangs is ended by `harness stop`", async (box) => {
  const repo = withSlowFilter(box, "smudge");
  box.start(["run", "job"]);
  const filter = await box.untilPid("filtering");

  box.start(["stop", "job"]);

  expect(await box.untilRun("job")).toMatchObject({ outcome: "cancelled", reason: "operator" });
  expectNothingLeft(box, repo, filter);
});

scenario(
  "a run that is killed during its checkout is adopted: the old git is ended, and the run succeeds",
  async (box) => {
    const repo = withSlowFilter(box, "smudge");
    const killed = box.start(["run", "job"]);
    const filter = await box.untilPid("filtering");
    await end(killed, "SIGKILL");

    await box.serve();

    const run = await box.untilRun("job");
    expect(run).toMatchObject({ outcome: "success", branch: "harness/job/1" });
    expect(repo.changesOn(run.branch)).toEqual(["A\tnew.slow"]);
    expect(isAlive(filter)).toBe(false);
  },
);

scenario(
  "Ctrl-C while a run's work is being committed does not lose the work",
  async (box) => {
    const repo = withSlowFilter(box, "clean");
    const pane = new Pane(box, ["serve"]);
    await pane.shows("serving");
    await box.api("POST", "/v1/harnesses/job/trigger");
    const filter = await box.untilPid("filtering");

    pane.press("C-c");
    await pane.shows("stopping");
    expect(isAlive(filter)).toBe(true);
    box.write("go", "");

    await box.untilRun("job");
    expect(await history(box)).toMatchObject([{ branch: "harness/job/1" }]);
    expect(repo.changesOn("harness/job/1")).toEqual(["A\tnew.slow"]);
    expect(repo.checkout().folders).toEqual([]);
  },
  { skip: !TMUX },
);
