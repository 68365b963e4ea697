import { expect } from "bun:test";
import { symlinkSync } from "node:fs";
import { HARNESS } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";

const IDENTITY = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
const COMMIT = `git add -A; git ${IDENTITY.join(" ")} commit -qm mine`;
const FIX = "echo fixed > src/app.txt";

/** Root, less its power to ignore permissions. */
const UNPRIVILEGED = process.getuid() === 0 ? [Bun.which("setpriv"), "--bounding-set=-dac_override"] : [];

/** Runs a loop of one tick whose verifier passes anything. */
function runLoop(box, implement, { verify = ":", harness = "", loop = "", workdir = "~/repo", ...options } = {}) {
  box.script("implement", implement);
  box.script("verify", `${verify}\necho '{"verdict": "pass", "reason": "fine"}'`);
  box.config(`[harness.job]\ncommand = ["implement"]\nprompt = "go"\nworkdir = "${workdir}"\n${harness}
[harness.job.loop]\nmax_ticks = 1\nverify = { command = ["verify"] }\n${loop}`);
  return box.json(["run", "job"], options);
}

function withSubmodule(box) {
  const [repo, library] = [new Repository(box), new Repository(box, {}, "library")];
  box.write(".gitconfig", '[protocol "file"]\nallow = always\n[submodule]\nrecurse = true\n');
  repo.git("submodule", "add", "-q", library.path, "lib");
  repo.git(...IDENTITY, "commit", "-qm", "add lib");
  for (const tool of ["expr", "gettext", "envsubst"])
    if (Bun.which(tool)) symlinkSync(Bun.which(tool), box.path(`bin/${tool}`));
  return repo;
}
const WITH_SUBMODULES = 'worktree_setup = ["git", "submodule", "update", "--init"]';

for (const obstacle of ["harness", "harness/job"]) {
  scenario(`a branch called ${obstacle} does not stand in a run's way`, async (box) => {
    const repo = new Repository(box);
    repo.git("branch", obstacle);

    expect(await runLoop(box, FIX)).toMatchObject({ outcome: "success", branch: "harness-job-1" });
    expect(repo.branches()).toEqual([obstacle, "harness-job-1", "main"].sort());
  });
}

scenario(
  "read-only folders, such as Go's module cache, are removed with the rest",
  async (box) => {
    const repo = new Repository(box);
    const before = repo.checkout();
    symlinkSync(Bun.which("chmod"), box.path("bin/chmod"));
    const cache = "mkdir -p ignored/mod; touch ignored/mod/a; ln -s ~/repo ignored/link; chmod 555 ignored/mod ignored";

    const run = await runLoop(box, `${FIX}; ${cache}`, { program: [...UNPRIVILEGED, ...HARNESS] });

    expect(run).toMatchObject({ outcome: "success", diffstat: expect.stringContaining("1 file changed") });
    expect(repo.checkout()).toEqual(before);
  },
  { skip: UNPRIVILEGED.includes(null) },
);

scenario("the files of a repository that the agent made inside the worktree are kept as files", async (box) => {
  const repo = new Repository(box);
  const make = (path) => `git init -q ${path}; echo x > ${path}/file`;

  const run = await runLoop(box, `${make("new")}; ${make("new/inner")}; ${make("done")}; cd done; ${COMMIT}`);

  expect(repo.changesOn(run.branch)).toEqual(["A\tdone/file", "A\tnew/file", "A\tnew/inner/file"]);
});

for (const [state, harness] of [
  ["left empty", ""],
  ["checked out", WITH_SUBMODULES],
]) {
  scenario(`a submodule that is ${state} is no change`, async (box) => {
    const repo = withSubmodule(box);
    const before = repo.checkout();

    const run = await runLoop(box, FIX, { harness });

    expect([run.outcome, repo.changesOn(run.branch)]).toEqual(["success", ["M\tsrc/app.txt"]]);
    expect(repo.checkout()).toEqual(before);
  });
}

for (const [how, script] of [
  ["An edit", FIX],
  ["A commit", `${FIX}; ${COMMIT}`],
]) {
  scenario(`${how} inside a submodule, which no branch can hold, fails the run and is not destroyed`, async (box) => {
    withSubmodule(box);

    const run = await runLoop(box, `cd lib; ${script}`, { harness: WITH_SUBMODULES });

    expect(run).toMatchObject({ outcome: "failed", message: expect.stringMatching(/submodule lib.*is left at/) });
    expect(box.read(`${box.state}/worktrees/1/lib/src/app.txt`)).toBe("fixed\n");
  });
}

const BUILDS_IN_LIB = 'worktree_setup = ["sh", "-c", "git submodule update --init; touch lib/built"]';

for (const [what, script, harness] of [
  ["A new file in a submodule", "echo mine > new", WITH_SUBMODULES],
  ["A new file in a submodule that was never checked out", "echo mine > new", ""],
  ["A new file in a submodule that set-up had changed", "echo mine > new", BUILDS_IN_LIB],
  ["A submodule's stash", `echo mine > new; git ${IDENTITY.join(" ")} stash -u`, WITH_SUBMODULES],
]) {
  scenario(`${what} fails the run, which says where it is`, async (box) => {
    withSubmodule(box);

    const run = await runLoop(box, `cd lib; ${script}`, { harness });

    expect(run).toMatchObject({ outcome: "failed", branch: null, message: expect.stringContaining("submodule lib") });
    const lib = `${/is left at (.*)/.exec(run.message)[1]}/lib`;
    if (script.includes("stash")) Bun.spawnSync(["git", "stash", "pop"], { cwd: lib, env: box.env });
    expect(box.read(`${lib}/new`)).toBe("mine\n");
  });
}

scenario("what set-up and a loop's check leave in a submodule is not the implementer's doing", async (box) => {
  withSubmodule(box);
  box.script("role", `echo $HARNESS_TICK > src/app.txt; echo '{"verdict": "pass", "reason": "fine"}'`);
  box.config(`[harness.job]\ncommand = ["role"]\nprompt = "go"\nworkdir = "~/repo"\n${BUILDS_IN_LIB}
check = ["sh", "-c", "touch lib/coverage; grep -q 2 src/app.txt"]\n[harness.job.loop]\norchestrate = false`);

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", ticks: 2 });
});

scenario("a filter finds its key in the git folder, as git-crypt does, and the branch is encrypted", async (box) => {
  const repo = new Repository(box, { secret: "byq\n", ".gitattributes": "secret filter=git-crypt\n" });
  box.write("repo/.git/git-crypt/keys/default", "n-za-m");
  box.script("cipher", 'key=$(cat "$(git rev-parse --git-dir)/git-crypt/keys/default") && tr a-z "$key"');
  for (const [name, value] of Object.entries({ smudge: "cipher", clean: "cipher", required: "true" }))
    repo.git("config", `filter.git-crypt.${name}`, value);

  const run = await runLoop(box, "cat secret; echo new > secret");

  expect([run.outcome, run.answer, repo.git("show", `${run.branch}:secret`)]).toEqual(["success", "old", "arj"]);
  expect(box.has("repo/.git/git-crypt/keys/default")).toBe(true);
});

scenario("a loop keeps the work of an implementer that commits and then leaves the branch", async (box) => {
  const repo = new Repository(box);

  const run = await runLoop(box, `${FIX}; ${COMMIT}; git checkout -q --detach main`, {
    verify: "grep -q fixed src/app.txt || exit",
  });

  expect([run.outcome, repo.changesOn(run.branch)]).toEqual(["success", ["M\tsrc/app.txt"]]);
});

scenario("a workdir may be a submodule, a linked worktree or a symlink", async (box) => {
  const repo = withSubmodule(box);
  repo.git("worktree", "add", "-q", box.path("linked"));
  symlinkSync(box.path("repo/src"), box.path("link"));
  const before = repo.checkout();

  for (const workdir of ["~/repo/lib", "~/linked", "~/link"]) {
    const run = await runLoop(box, "echo x > new", { workdir, loop: 'allowed_paths = ["new"]' });
    expect(run).toMatchObject({ outcome: "success", diffstat: "1 file changed, 1 insertion(+)" });
  }
  expect(repo.checkout()).toEqual(before);
});

scenario("in a sparse checkout, what is left out is not deleted and what is written there is kept", async (box) => {
  const repo = new Repository(box, { "other/file": "x\n" });
  repo.git("sparse-checkout", "set", "src");
  const before = repo.checkout();

  const run = await runLoop(box, `${FIX}; mkdir -p docs; echo x > docs/new.md`, {
    verify: "test -e docs/new.md || exit",
  });

  expect([run.outcome, repo.changesOn(run.branch)]).toEqual(["success", ["A\tdocs/new.md", "M\tsrc/app.txt"]]);
  expect(repo.checkout()).toEqual(before);
});

scenario("line ends that git would convert are not the agent's changes", async (box) => {
  const repo = new Repository(box, { "dos.txt": "a\r\n", "dos.bat": "a\r\n" });
  box.write("repo/.git/info/attributes", "*.bat text\n");
  repo.git("config", "core.autocrlf", "true");

  const run = await runLoop(box, FIX, { loop: 'allowed_paths = ["src"]' });

  expect([run.outcome, repo.changesOn(run.branch)]).toEqual(["success", ["M\tsrc/app.txt"]]);
});

scenario(
  "file names are kept byte for byte",
  async (box) => {
    const repo = new Repository(box);

    const run = await runLoop(box, String.raw`touch "$(printf 'caf\351')" "$(printf 'a\nb')" ./-rf ':(top)*'`, {
      harness: 'worktree_setup = ["true"]',
    });

    expect(repo.changesOn(run.branch)).toEqual(["A\t-rf", "A\t:(top)*", 'A\t"a\\nb"', 'A\t"caf\\351"']);
  },
  { skip: process.platform === "darwin" },
);

scenario("the locks of a git that was killed in mid-commit do not cost the work", async (box) => {
  const repo = new Repository(box);
  const locks = ["HEAD", "index", "refs/heads/harness/job/1"].map((name) => `$(git rev-parse --git-path ${name}.lock)`);

  const run = await runLoop(box, `${FIX}; touch ${locks.join(" ")}`);

  expect([run.outcome, repo.changesOn(run.branch)]).toEqual(["success", ["M\tsrc/app.txt"]]);
});

scenario("what setup left in ignored files stays off the branch when the agent rewrites .gitignore", async (box) => {
  const repo = new Repository(box, { ".gitignore": "ignored/\n.env\n" });
  const harness = 'worktree_setup = ["sh", "-c", "mkdir ignored conf; touch ignored/dep conf/.env"]';

  const run = await runLoop(box, "echo dist > .gitignore; touch conf/new", { harness });

  expect(repo.changesOn(run.branch)).toEqual(["M\t.gitignore", "A\tconf/new"]);
});

scenario("an ignored file that the agent added by force is kept", async (box) => {
  const repo = new Repository(box);

  const run = await runLoop(box, "mkdir ignored; touch ignored/a ignored/b; git add -f ignored/a");

  expect(repo.changesOn(run.branch)).toEqual(["A\tignored/a"]);
});

scenario("a file may become a folder, and a folder a symlink", async (box) => {
  const repo = new Repository(box);

  const run = await runLoop(box, "rm -r README.md docs; mkdir README.md; touch README.md/a; ln -s src docs");

  expect(repo.changesOn(run.branch)).toEqual(["D\tREADME.md", "A\tREADME.md/a", "A\tdocs", "D\tdocs/guide.md"]);
});

scenario("the verifier finds a working repository, and none of what the check hid from git", async (box) => {
  new Repository(box);

  const run = await runLoop(box, `${FIX}; rm .git; git init -q`, {
    harness: 'check = ["sh", "-c", "echo junk >> .gitignore; touch junk"]',
    verify: "git log && test ! -e junk || exit 1",
  });

  expect(run.outcome).toBe("success");
});

scenario("a workdir that git ignores is refused, since nothing done there would be kept", async (box) => {
  new Repository(box);
  box.write("repo/ignored/app/file", "");

  expect(await runLoop(box, "touch new", { workdir: "~/repo/ignored/app" })).toMatchObject({
    outcome: "failed",
    message: expect.stringContaining("git ignores"),
  });
});

for (const [glob, env] of [
  ["**/keys", {}],
  ["**/keys/", {}],
  ["./src/keys/*", { GIT_LITERAL_PATHSPECS: "1" }],
]) {
  scenario(`forbidding ${glob} covers the files in that folder`, async (box) => {
    new Repository(box);

    const run = await runLoop(box, "mkdir src/keys; touch src/keys/a", { loop: `forbidden_paths = ["${glob}"]`, env });

    expect(run.message).toBe("it changed forbidden_paths: src/keys/a");
  });
}
