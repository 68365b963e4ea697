import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { confinedScenario } from "../support/confined.ts";
import { atGate, claude, GATE, prints, result } from "../support/night.ts";
import { expectRefusal, Reviewed, wrapGit } from "../support/review.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime, storedRuns } from "../support/store.ts";
import { isAlive, until } from "../support/wait.ts";
import { setUp } from "../support/worktree-job.ts";

const check = (script) => `check = ${JSON.stringify(script)}`;
/** Each of `a` and `b` passes alone. */
const NOT_BOTH = check('echo $(ls ?) >> ~/checked; [ ! -e a -o ! -e b ] || { echo "a clashes with b"; exit 1; }');

async function nights(box, more, ...scripts) {
  const repo = new Reviewed(box, more).tidy();
  for (const script of scripts) await repo.night(script);
  box.write("checked", "");
  return repo;
}

scenario(
  "two green branches that fail the check together land neither, and only --no-check lands both",
  async (box) => {
    const repo = await nights(box, NOT_BOTH, "touch a", "touch b", "touch c", "touch d");

    const red =
      /run 1 is not accepted: main would not pass with runs 1, 2 merged: .*a clashes with b.*\n.*run 2 is not/;
    await expectRefusal(box, repo, ["accept", "1", "2"], red);
    expect((await box.run(["accept", "1"])).code).toBe(0);
    await expectRefusal(box, repo, ["accept", "2"], /would not pass with it merged/);
    expect((await box.run(["accept", "3", "4"])).code).toBe(0);
    expect((await box.run(["accept", "2", "--no-check"])).code).toBe(0);

    expect(box.read("checked")).toBe("a b\na b\na c d\n");
    expect([repo.git("ls-files", "?"), repo.branches()]).toEqual(["a\nb\nc\nd", ["main"]]);
  },
);

scenario(
  "a run that failed its check is refused, and one that was mended by hand or never checked is checked",
  async (box) => {
    const repo = await nights(box, NOT_BOTH, "touch a b", "touch c; exit 1", "touch b a d");
    await expectRefusal(box, repo, ["accept", "1"], /it failed its check.*--no-check/);

    expect((await box.run(["accept", "2"])).code).toBe(0);
    repo.git("switch", "-q", "harness/job/1");
    repo.git("rm", "-q", "b");
    repo.user("commit", "-qm", "mend");
    repo.git("switch", "-q", "main");
    expect((await box.run(["accept", "1"])).code).toBe(0);
    expect(box.read("checked")).toBe("c\na c\n");

    await box.serve();
    expect((await box.api("POST", "/v1/runs/3/accept")).status).toBe(409);
    expect((await box.api("POST", "/v1/runs/3/accept", '{"check": false}')).body).toMatchObject({ into: "main" });
  },
);

scenario(
  "the merged tree is checked after the run's set-up, with its answer, whatever the set-up checks out",
  async (box) => {
    const more = `${setUp("git checkout -q --detach main; echo made > made")}\n${check("echo $(cat made $HARNESS_ANSWER_FILE) $(ls ?) >> ~/checked")}`;
    const repo = await nights(box, more, "touch a; echo Done.");
    repo.commit({ m: "" });

    expect((await box.run(["accept", "1"])).code).toBe(0);

    expect([box.read("checked"), box.has("repo/made")]).toEqual(["made Done. a m\n", false]);
  },
);

scenario("conflict markers and secrets are refused, with --no-check too", async (box) => {
  box.write("secrets.env", "API_TOKEN=a-token-of-more-than-16-characters\n");
  const markers = "printf '%s\\n' '<<<<<<< HEAD' a ======= b '>>>>>>> main' > src/app.txt";
  const repo = await nights(box, 'env_file = "~/secrets.env"', markers, "echo $API_TOKEN > key");

  await expectRefusal(box, repo, ["accept", "1", "--no-check"], /run 1 is not accepted: .*conflict.*src\/app.txt/);
  await expectRefusal(box, repo, ["accept", "2", "--no-check"], /run 2 is not accepted: .*secret/);
});

scenario("a run that passed only by an ignored file is checked again, though its target has not moved", async (box) => {
  const repo = await nights(box, check("test -e ignored/made"), "mkdir ignored; touch ignored/made a");

  await expectRefusal(box, repo, ["accept", "1"], /main would not pass with it merged/);
});

confinedScenario("the merged tree is checked in the run's sandbox, though the config has dropped that", async (box) => {
  box.write("private", "mine\n");
  const confined = check(
    `! cat ${box.path("private")}; ! touch ${box.path("repo/escaped")}; test ! -e ${box.path("private")} -a ! -e red`,
  );
  const repo = await nights(box, `sandbox = true\n${confined}`, "touch a", "touch b");
  box.config(`[harness.job]\ncommand = ["agent"]\nprompt = "go"\nworktree = true\nworkdir = "~/repo"\n${confined}`);
  repo.commit({ m: "" });

  expect(await box.run(["accept", "1"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Running the check"),
  });
  repo.commit({ red: "" });
  await expectRefusal(box, repo, ["accept", "2"], /check exited with status 1/);
});

/** Starts an accept whose check waits for ~/go. Returns it, with the check's process id. */
async function duringCheck(box) {
  const repo = await nights(
    box,
    check("[ ! -e m ] || { echo $$ > ~/pid; until [ -e ~/go ]; do sleep 0.1; done; }"),
    "touch a",
  );
  repo.commit({ m: "" });
  const accept = box.start(["accept", "1"]);
  return { repo, accept, pid: await box.untilPid("pid") };
}

for (const signal of ["SIGINT", "SIGKILL"]) {
  scenario(
    `an accept that gets ${signal} during its check changes nothing, and a repeat leaves nothing behind`,
    async (box) => {
      const { repo, accept, pid } = await duringCheck(box);
      const main = repo.git("rev-parse", "main");

      accept.kill(signal);
      await accept.done;
      expect([repo.git("rev-parse", "main"), isAlive(pid)]).toEqual([main, signal === "SIGKILL"]);
      rmSync(box.path("pid"));
      const repeat = box.start(["accept", "1"]);
      await box.untilPid("pid");
      expect(isAlive(pid)).toBe(false);
      box.write("go", "");

      expect((await repeat.done).code).toBe(0);
      expect(repo.git("worktree", "list").split("\n")).toHaveLength(1);
    },
  );
}

for (const [what, meanwhile, words] of [
  ["the target moves", (_, repo) => repo.commit({ later: "" }), /main was changed meanwhile/],
  ["the run is rejected", (box) => box.run(["reject", "1"]), /harness\/job\/1 was changed meanwhile/],
]) {
  scenario(`nothing lands when ${what} during the check`, async (box) => {
    const { repo, accept } = await duringCheck(box);
    await meanwhile(box, repo);
    box.write("go", "");

    expect(await accept.done).toMatchObject({ code: 1, stderr: expect.stringMatching(words) });
    expect(repo.git("ls-files", "a")).toBe("");
  });
}

scenario("a merge that was undone is made again, whether it was by hand or by accept", async (box) => {
  const repo = await nights(box, "", "touch a");
  repo.git("merge", "-q", "harness/job/1");
  expect(await repo.states()).toEqual(["accepted"]);

  for (const _ of ["by hand", "by accept"]) {
    repo.git("reset", "-q", "--hard", "HEAD~1");
    expect(await box.json(["accept", "1"])).toMatchObject([{ repeated: false, into: "main" }]);
    expect([box.has("repo/a"), repo.branches()]).toEqual([true, ["main"]]);
  }
});

scenario("a branch that was merged to try it can be rejected once that is undone", async (box) => {
  const repo = await nights(box, "", "touch a");
  repo.git("merge", "-q", "harness/job/1");
  expect(await repo.states()).toEqual(["accepted"]);
  repo.git("reset", "-q", "--hard", "HEAD~1");

  expect(await box.json(["reject", "1", "-m", "slow"])).toMatchObject([{ run: { review: "rejected" } }]);
  expect(repo.branches()).toEqual(["main"]);
  expect((await box.run(["describe", "1"])).stdout).not.toContain("accepted");
});

scenario("work in a merge commit, which a rebase drops, keeps its branch waiting", async (box) => {
  const repo = await nights(box, "", "touch a");
  repo.commit({ m: "" });
  box.script("agent", "git -c user.name=A -c user.email=a@example.com merge -q --no-commit main; touch b");
  const { branch } = await box.json(["reply", "1", "catch up, and add b"]);

  repo.user("cherry-pick", `${branch}^`);

  expect((await repo.states()).at(-1)).toBe("waiting");
});

const SPREAD =
  "echo fixed > README.md; rm -r docs; echo file > docs; mkdir -p new/deep; touch new/deep/file; echo new > z.bin";

/** Run 1 changes files of every kind, and the last that git writes goes through the filter `smudge`. */
async function filtered(box, smudge) {
  const repo = new Reviewed(box, "", { ".gitattributes": "*.bin filter=odd\n", "z.bin": "old\n" });
  repo.git("checkout", "README.md");
  await repo.night(SPREAD);
  for (const [key, value] of Object.entries({ required: "true", clean: "cat", smudge }))
    repo.git("config", `filter.odd.${key}`, value);
  return repo;
}

async function expectRepeatable(box, repo) {
  expect(box.has("repo/new")).toBe(false);
  repo.git("config", "filter.odd.smudge", "cat");
  expect((await box.run(["accept", "1"])).code).toBe(0);
  expect([box.read("repo/z.bin"), repo.git("status", "--porcelain")]).toEqual([
    "new\n",
    "A  staged.txt\n?? untracked.txt",
  ]);
}

scenario("an accept that a required filter fails half way changes nothing, and can be repeated", async (box) => {
  const repo = await filtered(box, "no-such-filter");
  await expectRefusal(box, repo, ["accept", "1"], /smudge filter odd failed/);
  await expectRepeatable(box, repo);
});

scenario("an accept that cannot write a file whole changes nothing, and can be repeated", async (box) => {
  const repo = await filtered(box, "head -c 2000000 /dev/zero");
  wrapGit(box, `case "$*" in *--ff-only*) trap '' XFSZ; ulimit -f 1000;; esac; exec $git "$@"`);
  await expectRefusal(box, repo, ["accept", "1"], /unable to write/);
  await expectRepeatable(box, repo);
});

scenario("an accept whose branch cannot be moved changes nothing, and can be repeated", async (box) => {
  const repo = await filtered(box, "cat");
  const lock = box.write("repo/.git/refs/heads/main.lock", "");
  await expectRefusal(box, repo, ["accept", "1"], /main.lock/);
  rmSync(lock);
  await expectRepeatable(box, repo);
});

scenario("Ctrl-C while the files are being written changes nothing, and accept can be repeated", async (box) => {
  const repo = await filtered(box, "touch ~/writing; sleep 600");
  await expectRefusal(box, repo, ["accept", "1"], /it was interrupted/, async (accept) => {
    await until("git is writing", () => box.has("writing"));
    accept.kill("SIGINT");
  });
  await expectRepeatable(box, repo);
});

scenario("symlinks and modes are put back too", async (box) => {
  const repo = new Reviewed(box, "", { ".gitattributes": "*.bin filter=odd\n" }).tidy();
  await repo.night("ln -s docs folder; ln -s gone dangling; touch script; chmod +x script");
  await box.run(["accept", "1"]);
  await repo.night(
    "rm folder dangling; ln -s src folder; mkdir dangling; touch dangling/file z.bin; echo new > script",
  );
  for (const [key, value] of Object.entries({ required: "true", clean: "cat", smudge: "false" }))
    repo.git("config", `filter.odd.${key}`, value);

  await expectRefusal(box, repo, ["accept", "2"], /smudge filter odd failed/);
  expect(repo.git("status", "--porcelain")).toBe("");
});

scenario("a switch of branch at the last moment moves neither branch", async (box) => {
  const repo = await nights(box, "", "touch a");
  const main = repo.git("rev-parse", "main");
  wrapGit(box, `case "$*" in *--ff-only*) $git switch -qc other;; esac; exec $git "$@"`);

  expect(await box.run(["accept", "1"])).toMatchObject({ code: 1, stderr: expect.stringContaining("was switched") });
  expect([repo.git("rev-parse", "main", "other"), box.has("repo/a")]).toEqual([`${main}\n${main}`, false]);

  expect((await box.run(["accept", "1"])).code).toBe(0);
  expect([repo.git("rev-parse", "main^", "other"), box.has("repo/a")]).toEqual([`${main}\n${main}`, false]);
});

scenario("accept works in a sparse, linked worktree of a bare repository", async (box) => {
  const repo = new Reviewed(box, check("test -e docs/guide.md"));
  repo.git("clone", "-q", "--bare", ".", box.path("bare.git"));
  rmSync(repo.path, { recursive: true });
  Bun.spawnSync(["git", "-C", box.path("bare.git"), "worktree", "add", repo.path, "main"], { env: box.env });
  repo.git("sparse-checkout", "set", "src");
  await repo.night("echo fixed > src/app.txt; echo edited > docs/guide.md");
  await repo.night("touch src/new docs/new");

  for (const id of ["1", "2"]) expect(await box.run(["accept", id])).toMatchObject({ code: 0 });

  expect([box.read("repo/src/app.txt"), box.has("repo/src/new"), box.has("repo/docs")]).toEqual([
    "fixed\n",
    true,
    false,
  ]);
  expect([repo.git("status", "--porcelain"), repo.git("show", "main:docs/guide.md")]).toEqual(["", "edited"]);
});

scenario("what a retry adds to a branch while that is being merged still waits for review", async (box) => {
  new Reviewed(box).tidy();
  box.stub("claude", `touch $HARNESS_RUN_ID; [ $HARNESS_RUN_ID = 1 ] && exit 1; ${prints(result("Done"))}`);
  box.config(claude("job", 'workdir = "~/repo"', "worktree = true", "retries = 1", 'retry_delay = "1h"'));
  wrapGit(box, `case "$*" in *patch-id*) (cd; ${GATE});; esac; exec $git "$@"`);
  await box.serve();
  await box.run(["trigger", "job"]);
  await until("the retry waits", () => storedRuns(box).length === 2);
  const accept = box.start(["accept", "1"]);
  await atGate(box);

  passTime(box, "1h");
  await until("the retry has ended", () => storedRuns(box)[1].ended_at);
  box.write("go", "");
  await accept.done;

  expect(await box.json(["tasks"])).toMatchObject([{ runs: [1, 2], waiting_for: "review" }]);
});
