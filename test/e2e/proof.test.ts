import { expect } from "bun:test";
import { everywhere, flagsOn, Project } from "../support/anywhere.ts";
import { confinedScenario } from "../support/confined.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";

const RUN_ALL = 'for each in tests/*.sh; do sh "$each" || exit 1; done\n';
const FILES = { "check.sh": RUN_ALL, "tests/a.sh": "test -e src/app.txt\n" };
const RED = { ...FILES, "tests/b.sh": "grep fixed src/app.txt\n" };
const FIX = "echo fixed >src/app.txt";
const NEW_TEST = "echo 'grep fixed src/app.txt' >tests/new.sh";
const NO_PROOF = { old_tests: null, before: null };

function checked(repo, keys = {}) {
  repo.keys = { check: "sh check.sh", ...keys };
  return repo;
}

everywhere(
  "a fix with a new test fails before and passes after, and the branch is as the agent left it",
  async (_box, project) => {
    const repo = checked(project(FILES), {
      worktree_setup: "echo generated >made.txt",
      check: "test -e made.txt; sh check.sh",
    });

    const run = await repo.work(`${FIX}; ${NEW_TEST}; echo true >>tests/a.sh; echo Fixed.`);

    expect(run).toMatchObject({ outcome: "success", flags: [], proof: { old_tests: "pass", before: "fail" } });
    expect(run.proof_summary).toBe("fails before, passes after");
    expect(repo.changesOn(run.branch)).toEqual(["M\tsrc/app.txt", "M\ttests/a.sh", "A\ttests/new.sh"]);
    expect(repo.git("log", "--format=%H %s", `main..${run.branch}`)).toBe(`${run.tip} Fixed.`);
  },
);

everywhere("deleting the failing test is flagged", async (box, project) => {
  const repo = checked(project(RED), { on_success: "touch ~/published" });

  const run = await repo.work("rm tests/b.sh");

  expect(run).toMatchObject({ reason: "needs_human", proof: { old_tests: "fail", before: null } });
  expect([flagsOn(run), box.has("published")]).toEqual([{ check_weakened: ["tests/b.sh"] }, false]);
});

const manifest = (test, vite) => JSON.stringify({ scripts: { test }, dependencies: { vite } });
const BY_MANIFEST = { check: `sh -c "$(sed 's/.*"test":"\\([^"]*\\)".*/\\1/' package.json)"` };
const INLINE = "fn app() {}\n#[cfg(test)]\nmod tests {}\n";
const INSTALLED = {
  ...FILES,
  ".gitignore": "node_modules\n",
  "yarn.lock": "1\n",
  "tests/a.sh": "grep 1 node_modules/vite\n",
};
const install = (version) => `mkdir -p node_modules; echo ${version} | tee node_modules/vite >yarn.lock`;
const onlyWith = (names) => `passes only with its own changes to ${names}`;

// biome-ignore format: it reads as a table
for (const [what, files, script, expected, keys] of [
  ["a test that passes without the fix", FILES, `${FIX}; echo true >tests/new.sh`, { before: "pass", says: "its tests pass without the change" }],
  ["a rewritten script", RED, "echo true >check.sh", { old_tests: "fail", says: onlyWith("check.sh"), weakened: ["check.sh"] }],
  ["a rewritten script of package.json", { ...RED, "package.json": manifest("sh check.sh", "1") }, `echo '${manifest("true", "1")}' >package.json`,
    { old_tests: "fail", says: onlyWith("package.json"), weakened: ["package.json"] }, BY_MANIFEST],
  ["a test that is renamed out of the way", RED, "mv tests/b.sh tests/b.sh.off",
    { old_tests: "fail", says: onlyWith("tests/b.sh"), weakened: ["tests/b.sh"] }],
  ["a test that is rightly edited, beside a dependency's bump", { ...FILES, "tests/b.sh": "grep broken src/app.txt\n", "package.json": manifest("sh check.sh", "1") },
    `${FIX}; echo 'grep fixed src/app.txt' >tests/b.sh; echo '${manifest("sh check.sh", "2")}' >package.json`,
    { old_tests: "fail", says: onlyWith("tests/b.sh") }, BY_MANIFEST],
  ["a test that is renamed with the file that it tests", { ...FILES, "tests/a.sh": `${"# A long comment.\n".repeat(9)}test -e src/app.txt\n` },
    "mv src/app.txt src/new.txt; sed s/app/new/ tests/a.sh >tests/new.sh; rm tests/a.sh",
    { old_tests: "fail", before: "fail", says: `${onlyWith("tests/a.sh")}; fails before, passes after` }],
  ["a test that is renamed so that nothing runs it", { "tests/test_a.sh": "true\n", "tests/test_b.sh": "false\n" }, "mv tests/test_b.sh tests/old_b.sh",
    { old_tests: "fail", says: onlyWith("tests/test_b.sh"), weakened: ["tests/test_b.sh"] }, { check: "cat tests/test_*.sh | sh" }],
  ["a rewritten script that package.json starts", { ...RED, "package.json": manifest("sh check.sh", "1") }, "echo true >check.sh",
    { old_tests: "fail", says: onlyWith("check.sh"), weakened: ["check.sh"] }, BY_MANIFEST],
  ["a rightly edited test that package.json starts", { "test.sh": "grep broken src/app.txt\n", "package.json": manifest("sh test.sh", "1") },
    `${FIX}; echo 'grep fixed src/app.txt' >test.sh`, { old_tests: "fail", before: "fail", says: `${onlyWith("test.sh")}; fails before, passes after` }, BY_MANIFEST],
  ["a fix of the code that package.json starts", { "app.sh": "false\n", "package.json": manifest("sh app.sh", "1") }, "echo true >app.sh", {}, BY_MANIFEST],
  ["an installed dependency that breaks a green base", INSTALLED, install(2), { reason: "check" }, { worktree_setup: install(1) }],
  ["an installed dependency that a new test needs", { ...INSTALLED, "tests/a.sh": "true\n" }, `${install(2)}; echo 'grep 2 node_modules/vite' >tests/new.sh`, {}],
  ["a fix beside dependencies that stay", INSTALLED, `${FIX}; ${NEW_TEST}`, { before: "fail", says: "fails before, passes after" }, { worktree_setup: install(1) }],
  ["a deleted test that would pass", { ...FILES, "tests/b.sh": "true\n" }, "rm tests/b.sh", { old_tests: "pass" }],
  ["a bump alone", { ...FILES, "package.json": manifest("sh check.sh", "1") }, `echo '${manifest("sh check.sh", "2")}' >package.json`, {}, BY_MANIFEST],
  ["a new test alone", FILES, "echo true >tests/new.sh", {}],
  ["a file that the check only reads", FILES, FIX, {}, { check: "grep fixed src/app.txt" }],
  ["a script that the base lacks", { "tests/a.sh": "true\n" }, "echo true >check.sh", {}],
  ["a base that was red", RED, "echo x >x", { reason: "check", before: "fail", says: "was failing already" }],
  ["a new test that fails on a green base", FILES, `echo x >x; ${NEW_TEST}`, { reason: "check", before: "pass" }],
  ["tests inside a source file", { ...FILES, "src/lib.rs": INLINE }, "echo '#[test] fn a() {}' >>src/lib.rs; echo true >>tests/a.sh", {}],
  ["a source file whose own tests stay", { ...FILES, "src/lib.rs": INLINE }, `sed -i s/app/b/ src/lib.rs; ${FIX}; ${NEW_TEST}`, { before: "fail", says: "fails before, passes after" }],
  ["proof = false", RED, "rm tests/b.sh", {}, { proof: false }],
  ["test_paths", { "checks/a": "false\n", "checks/b": "" }, "rm checks/a", { old_tests: "fail", says: onlyWith("checks/a"), weakened: ["checks/a"] },
    { test_paths: ["checks"], check: "cat checks/* | sh" }],
  ["a base that hangs", FILES, `${FIX}; echo 'grep fixed src/app.txt || sleep 600' >tests/new.sh`, { before: "fail", says: "fails before, passes after" }, { timeout: "5s" }],
]) {
  scenario(`the proof of ${what}`, async (box) => {
    const { says = null, weakened, reason = weakened ? "needs_human" : null, ...proof } = expected;

    const run = await checked(new Project(box, files), keys).work(script);

    expect(run).toMatchObject({ reason, proof: { ...NO_PROOF, ...proof }, proof_summary: says });
    expect(flagsOn(run)).toEqual(weakened ? { check_weakened: weakened } : {});
  });
}

scenario("review, tasks, describe and an alert show the flags and the proof", async (box) => {
  const repo = checked(new Project(box, RED));
  repo.configure("rm tests/b.sh");
  box.write(box.configPath, `${box.read(box.configPath)}\n[notify]\ncommand = ["sh", "-c", "cat >~/alert"]\n`);
  await box.run(["run", "job"]);
  const shown = async (...args) => (await box.run(args)).stdout;

  expect(await shown("review")).toContain(`flagged: check_weakened · ${onlyWith("tests/b.sh")}`);
  expect(await shown("tasks")).toContain("? job: by hand  the base's tests fail, and it deleted or changed");
  expect(await shown("describe", "1")).toContain(onlyWith("tests/b.sh"));
  expect(JSON.parse(box.read("alert"))).toMatchObject({
    ...{ event: "failed", reason: "needs_human", flags: [{ kind: "check_weakened" }], proof: { old_tests: "fail" } },
    text: expect.stringContaining(`Proof: ${onlyWith("tests/b.sh")}`),
  });

  await box.run(["publish", "1"]);
  const more = await repo.work("echo more >more", ["reply", "2", "more"]);
  expect(more).toMatchObject({ outcome: "success", flags: [], proof: { old_tests: "fail" } });
  expect((await box.json(["tasks"]))[0].why).toEndWith(onlyWith("tests/b.sh"));
});

confinedScenario("the extra checks are confined", async (box) => {
  box.write("private.txt", "");
  const check = `test ! -e ${box.path("private.txt")}; sh check.sh`;
  const repo = checked(new Project(box, FILES), { sandbox: true, check });

  expect((await repo.work(`${FIX}; echo true >>tests/a.sh`)).proof).toEqual({ old_tests: "pass", before: "pass" });
});

/** Has serve start a fix, and returns once its check waits on the base's code. */
async function untilProving(box) {
  const check =
    "echo >>~/checks; grep fixed src/app.txt || { touch ~/waiting; until [ -e ~/go ]; do sleep 0.1; done; }; sh check.sh";
  const repo = checked(new Project(box, FILES), { check, on_success: "echo >>~/published" });
  repo.configure(`${FIX}; ${NEW_TEST}`);
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await until("the base is being checked", () => box.has("waiting"));
  return { repo, serve };
}

scenario("an extra check survives a kill of serve, and nothing runs twice", async (box) => {
  const { repo, serve } = await untilProving(box);
  serve.kill("SIGKILL");
  await serve.done;
  await box.serve();
  box.write("go", "");

  const run = await box.untilRun("job");

  expect(run).toMatchObject({ outcome: "success", proof: { before: "fail" } });
  expect([box.read("checks"), box.read("published")]).toEqual(["\n\n", "\n"]);
  expect(repo.changesOn(run.branch)).toEqual(["M\tsrc/app.txt", "A\ttests/new.sh"]);
});

scenario("a run that is stopped during the proof keeps its branch, and publishes nothing", async (box) => {
  const { repo } = await untilProving(box);

  await box.run(["stop", "job"]);

  const run = await box.untilRun("job");
  expect([run.outcome, run.proof, box.has("published")]).toEqual(["cancelled", NO_PROOF, false]);
  expect(repo.changesOn(run.branch)).toEqual(["M\tsrc/app.txt", "A\ttests/new.sh"]);
});
