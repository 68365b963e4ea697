import { expect } from "bun:test";
import { listen } from "../support/listener.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { isAlive, until } from "../support/wait.ts";
import { GIT, setUp, worktreeJob } from "../support/worktree-job.ts";

const FIX = "echo fixed > src/app.txt";
const FROM_ORIGIN = 'worktree_base = "origin/main"';

scenario(
  "a remote's branch is fetched first, whatever is checked out, and accept goes to its local twin",
  async (box) => {
    const repo = new Repository(box);
    const latest = repo.withRemote()("theirs");
    repo.git("checkout", "-qb", "wip");
    const before = repo.checkout();
    worktreeJob(box, FIX, FROM_ORIGIN);

    const run = await box.json(["run", "job"]);

    expect(run).toMatchObject({
      outcome: "success",
      base: latest,
      diffstat: expect.stringContaining("1 file changed"),
    });
    expect(repo.git("rev-parse", `${run.branch}^`, "origin/main")).toBe(`${latest}\n${latest}`);
    expect([repo.checkout(), repo.git("for-each-ref", "refs/harness")]).toEqual([before, ""]);
    await box.run(["accept", "1"]);
    expect(repo.git("show", "main:src/app.txt")).toBe("fixed");
  },
);

scenario("each way to name a remote's branch fetches it, and local names are taken as they are", async (box) => {
  const repo = new Repository(box);
  const push = repo.withRemote();
  const start = repo.git("rev-parse", "main");
  repo.git("branch", "--set-upstream-to", "origin/main");
  repo.git("-c", "user.name=T", "-c", "user.email=t@example.com", "tag", "-am", "one", "v1");
  const baseFor = async (name) => {
    worktreeJob(box, "true", `worktree_base = "${name}"`);
    const run = await box.json(["run", "job"]);
    return run.base ?? run.message;
  };

  for (const [index, name] of ["origin", "origin/HEAD", "refs/remotes/origin/main", "@{upstream}"].entries()) {
    const latest = push(`theirs-${index}`);
    expect([name, await baseFor(name)]).toEqual([name, latest]);
  }
  for (const name of ["main", "v1", start.slice(0, 10)]) expect([name, await baseFor(name)]).toEqual([name, start]);
  expect(await baseFor("mian")).toContain("mian is no branch, tag or commit");
});

scenario("a fetch that fails is retried, in git's words, and no agent works on the stale base", async (box) => {
  const repo = new Repository(box);
  repo.withRemote();
  repo.git("-C", `${repo.path}.git`, "branch", "-m", "main", "trunk");
  const before = repo.checkout();
  worktreeJob(box, FIX, `${FROM_ORIGIN}\nretries = 1\nretry_delay = "1s"`);

  await box.run(["run", "job"]);

  const failed = { outcome: "failed", message: expect.stringContaining("couldn't find remote ref refs/heads/main") };
  expect(await box.json(["runs"])).toMatchObject([failed, failed]);
  expect([box.calls("agent"), repo.branches(), repo.checkout()]).toEqual([[], ["main"], before]);
});

scenario("a fetch asks nobody for a password, and its message has no token from the URL", async (box) => {
  const repo = new Repository(box);
  const { url } = listen(box, () => new Response("", { status: 401, headers: { "WWW-Authenticate": "Basic" } }));
  const askpass = box.stub("askpass", "echo guess");
  repo.git("remote", "add", "origin", url.replace("//", "//hunter2@"));
  repo.git("config", "core.askPass", askpass);
  worktreeJob(box, FIX, FROM_ORIGIN);

  const run = await box.json(["run", "job"], { env: { GIT_ASKPASS: askpass, SSH_ASKPASS: askpass, DISPLAY: ":0" } });

  expect(run).toMatchObject({ reason: "exit", message: expect.stringContaining("could not read Password") });
  expect([run.message.includes("hunter2"), box.calls("askpass")]).toEqual([false, []]);
});

scenario("a fetch has the harness's env, gives ssh no way to ask, and ends at the timeout", async (box) => {
  const repo = new Repository(box);
  repo.git("remote", "add", "origin", "host.invalid:app.git");
  box.script("my-ssh", "echo $SSH_ASKPASS_REQUIRE > ~/asks; echo $$ > ~/ssh; exec sleep 600");
  const env = 'env = { GIT_SSH_COMMAND = "my-ssh", SSH_ASKPASS_REQUIRE = "force" }';
  worktreeJob(box, FIX, `${FROM_ORIGIN}\n${env}\ntimeout = "3s"`);

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "timeout", message: "git fetch took more than 3s" });
  expect([box.read("asks"), isAlive(await box.untilPid("ssh"))]).toEqual(["never\n", false]);
});

scenario("runs that fetch in one repository at once all start from the latest commit", async (box) => {
  const repo = new Repository(box);
  const latest = repo.withRemote()("theirs");
  box.write("repo/.git/refs/remotes/origin/main.lock", "");
  const names = ["a", "b", "c", "d"];
  const keys = `command = ["touch", "new"]\nworkdir = "~/repo"\nworktree = true\n${FROM_ORIGIN}`;
  box.config(`[budget]\nmax_concurrent = 4\n${names.map((name) => `[harness.${name}]\n${keys}\n`).join("")}`);

  const runs = await Promise.all(names.map((name) => box.json(["run", name])));

  expect(runs).toMatchObject(names.map(() => ({ outcome: "success", message: null, base: latest })));
});

for (const [kind, loop] of [
  ["run", ""],
  ["loop", '[harness.job.loop]\nallowed_paths = ["src"]\nmax_files = 1'],
]) {
  scenario(`a ${kind} whose set-up pulls makes one change on top of what it pulled`, async (box) => {
    const repo = new Repository(box);
    const latest = repo.withRemote()("theirs");
    const pass = `echo '{"verdict": "pass", "reason": "fine"}'`;
    worktreeJob(box, `${FIX}; ${pass}`, `${setUp("git pull --ff-only origin main")}\n${loop}`);

    const run = await box.json(["run", "job"]);

    expect(run).toMatchObject({
      outcome: "success",
      base: latest,
      diffstat: expect.stringContaining("1 file changed"),
    });
    expect([repo.git("rev-parse", `${run.branch}^`), repo.workOf(run)]).toEqual([latest, ["M\tsrc/app.txt"]]);
  });
}

scenario("what set-up commits is no change", async (box) => {
  const repo = new Repository(box);
  worktreeJob(box, "true", setUp(`touch generated; git add -A; ${GIT} commit -qm generate`));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", branch: null });
  expect(repo.branches()).toEqual(["main"]);
});

for (const words of ["fetch --quiet", "--no-checkout", "reflog expire", "hash-object", "worktree remove"]) {
  scenario(`a run that is killed at git ${words} is finished by the next serve`, async (box) => {
    const repo = new Repository(box);
    const latest = repo.withRemote()("theirs");
    const before = repo.checkout();
    worktreeJob(box, `${FIX}; git add -A; ${GIT} commit -qm mine`, `${FROM_ORIGIN}\n${setUp("touch .env")}`);
    box.script(
      "git",
      `${Bun.which("git")} "$@"; status=$?
case "$*" in *"${words}"*) if [ ! -e ~/crashed ]; then echo $$ > ~/crashed; kill -9 $PPID; fi ;; esac; exit $status`,
    );
    await box.run(["run", "job"]);
    const git = await box.untilPid("crashed");
    await until("git ends", () => !isAlive(git));

    await box.serve();

    const run = await box.untilRun("job");
    expect(run).toMatchObject({ outcome: "success", base: latest, branch: "harness/job/1" });
    expect([repo.workOf(run), box.calls("agent").length]).toEqual([["M\tsrc/app.txt"], 1]);
    expect([repo.checkout(), repo.git("for-each-ref", "refs/harness")]).toEqual([before, ""]);
  });
}
