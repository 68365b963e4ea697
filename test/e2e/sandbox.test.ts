import { expect } from "bun:test";
import { mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { explainFault } from "../../src/sandbox/wrapper/job.ts";
import { confinedScenario, confinedScenarioForEachUser, serveOnLoopback, sh } from "../support/confined.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { harnesses, job } from "../support/toml.ts";
import { processesIn, until } from "../support/wait.ts";

/** Configures `job` in ~/work. Its wrappers' temporary folders go to ~/tmp. */
function confine(box, keys) {
  for (const folder of ["work", "tmp"]) mkdirSync(box.path(folder), { recursive: true });
  box.env.TMPDIR = box.path("tmp");
  box.config(job({ workdir: "~/work", sandbox: true, ...keys }));
}

async function expectNothingLeft(box) {
  await until("no process is left", () => processesIn(box.home).length === 0);
  expect(readdirSync(box.path("tmp"))).toEqual([]);
}

confinedScenario(
  "the agent's commits reach the branch, and on_success pushes with the user's own files",
  async (box) => {
    const repo = new Repository(box);
    repo.withRemote();
    box.write(".ssh/key", "secret");
    box.script(
      "agent",
      `set -e; echo a >a; git add -A; git commit -qm first
git checkout -qb side; echo b >b; git add b; git stash -q; git stash pop -q; git commit -qm second
mkdir ignored; echo c >ignored/c; git add -f ignored/c; echo kept >"$HARNESS_MEMORY_DIR/note"; echo done`,
    );
    confine(box, {
      ...{ command: ["agent"], workdir: "~/repo", worktree: true, memory: true },
      check: sh(
        'grep -q done "$HARNESS_ANSWER_FILE" && grep -q kept "$HARNESS_MEMORY_DIR/note" && git log | grep -q second',
      ),
      on_success: sh('grep -q secret ~/.ssh/key && git push -q origin "$HARNESS_BRANCH"'),
    });
    const before = repo.checkout();

    const run = await box.json(["run", "job"]);

    expect(run).toMatchObject({ outcome: "success", message: null, blocked: [] });
    expect(repo.workOf(run)).toEqual(["A\ta", "A\tb", "A\tignored/c"]);
    expect(repo.git("log", "--format=%s", `main..origin/${run.branch}`)).toBe("done\nsecond\nfirst");
    expect([repo.checkout(), repo.branches()]).toEqual([before, [run.branch, "main"]]);
    await expectNothingLeft(box);
  },
);

confinedScenario("commits that the agent switches away from are kept, and a reply adds to them", async (box) => {
  const repo = new Repository(box);
  const work = "echo x >file-$HARNESS_RUN_ID; git add -A; git commit -qm work-$HARNESS_RUN_ID";
  const command = sh(`git checkout -qb side && { ${work}; } && git checkout -q -`);
  confine(box, { command, prompt: "Go.", workdir: "~/repo", worktree: true });

  await box.run(["run", "job"]);
  const reply = await box.json(["reply", "1", "More."]);

  expect(repo.workOf(reply)).toEqual(["A\tfile-1", "A\tfile-2"]);
  expect(repo.git("log", "--format=%s", reply.branch)).toMatch(/work-2.*work-1/s);
});

confinedScenario("a run outlives serve, with its proxy and its commits", async (box) => {
  const repo = new Repository(box);
  const server = serveOnLoopback(box);
  const command = sh(`touch ~/gate/begun; until [ -e ~/gate/go ]; do sleep 0.1; done
curl -s http://${server} >got && git add got && git commit -qm late`);
  box.write("gate/.keep", "");
  confine(box, { command, workdir: "~/repo", worktree: true, sandbox: { domains: [server], write: "~/gate" } });
  const first = await box.serve();
  await box.run(["trigger", "job"]);
  await until("the agent runs", () => box.has("gate/begun"));

  first.kill("SIGKILL");
  await first.done;
  box.write("gate/go", "");
  await until("the agent has ended", () => box.read(`${box.state}/runs/1/agent.exit`) === "0\n");
  await box.serve();

  const run = await box.untilRun("job");
  expect(run.outcome).toBe("success");
  expect(repo.git("show", "--format=%s", run.branch)).toMatch(/^late.*\+served/s);
  expect([processesIn(box.path("tmp")), readdirSync(box.path("tmp"))]).toEqual([[], []]);
});

confinedScenario("git can read the repository above a workdir", async (box) => {
  new Repository(box);
  confine(box, { command: ["git", "log", "--format=%s"], workdir: "~/repo/src" });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "start" });
});

confinedScenarioForEachUser("a stop lets the command clean up, and leaves no process", async (box) => {
  const command = sh("trap 'sleep 0.3; echo cleaned >>done; exit 42' TERM; setsid sleep 600 & touch begun; wait");
  confine(box, { command });
  const running = box.start(["run", "job", "--json"]);
  await until("the agent runs", () => box.has("work/begun"));

  running.kill("SIGINT");

  expect(JSON.parse((await running.done).stdout)).toMatchObject({ exit_code: 42 });
  expect(box.read("work/done")).toBe("cleaned\n");
  await expectNothingLeft(box);
});

confinedScenario("timeout ends a confined command", async (box) => {
  confine(box, { command: ["sleep", "600"], timeout: "3s" });

  expect((await box.run(["run", "job"])).code).toBe(124);
  await expectNothingLeft(box);
});

confinedScenario("a long prompt, odd arguments and the exit code pass through", async (box) => {
  const prompt = 'it\'s $HOME `x` "y"\n'.repeat(11_000);
  box.write("prompt.md", prompt);
  const word = prompt.slice(0, 120_000);
  const command = [...sh('cat >stdin; cat "$2" >file; printf %s "$1" >word; exit 7'), "sh", word, "{prompt}"];
  confine(box, { command, prompt_file: "~/prompt.md", prompt_delivery: "stdin" });

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "exit", exit_code: 7 });
  expect(
    ["stdin", "file", "word"].map((name) => box.read(`work/${name}`).trim()).map((text) => Bun.hash(text)),
  ).toEqual([prompt, prompt, word].map((text) => text.trim()).map((text) => Bun.hash(text)));
});

confinedScenario("installs under HOME run, with env and pass_env", async (box) => {
  const node = ".nvm/versions/node/v22";
  box.write(`${node}/lib/node_modules/tool/cli.sh`, `#!/bin/sh\n. ~/${node}/lib/node_modules/dep/main.sh`, 0o755);
  box.write(`${node}/lib/node_modules/dep/main.sh`, "native");
  box.write(".local/share/native/versions/1", '#!/bin/sh\necho "$A $B $C"; ls ~/.local/share', 0o755);
  box.write(".local/share/keyrings/login", "secret");
  for (const folder of [`${node}/bin`, ".local/bin"]) mkdirSync(box.path(folder));
  symlinkSync("../lib/node_modules/tool/cli.sh", box.path(`${node}/bin/tool`));
  symlinkSync(box.path(".local/share/native/versions/1"), box.path(".local/bin/native"));
  symlinkSync(box.path(node), box.path(".current"));
  Object.assign(box.env, { B: "b", C: "c", PATH: `${box.home}/.current/bin:${box.home}/.local/bin:${box.env.PATH}` });
  confine(box, { command: ["tool"], env: { A: "a" }, sandbox: { pass_env: ["B"] } });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "a b \nnative" });
});

confinedScenario("every role is confined, and verify cannot write", async (box) => {
  const repo = new Repository(box);
  box.write(".ssh/key", "secret");
  box.script(
    "agent",
    `cat ~/.ssh/key && exit 1
[ "$HARNESS_ROLE" = verify ] || { echo fixed >src/app.txt; exit; }
touch mine || git commit -qm mine --allow-empty || { git log -1 >/dev/null && echo '{"verdict": "pass", "reason": "fixed"}'; }`,
  );
  confine(box, { command: ["agent"], prompt: "Fix it.", workdir: "~/repo", loop: { max_ticks: 1 } });

  const run = await box.json(["run", "job"]);

  expect(run.outcome).toBe("success");
  expect(repo.workOf(run)).toEqual(["M\tsrc/app.txt"]);
});

for (const [what, spoil, remedy] of [
  ["missing", (box) => rmSync(box.path(".tools/bwrap")), "apt install bubblewrap"],
  [
    "refused by the kernel",
    (box) => {
      box.program = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", ...box.program];
    },
    "user.max_user_namespaces",
  ],
  [
    "refused by AppArmor",
    (box) => box.script("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"),
    "apparmor_restrict_unprivileged_userns",
  ],
]) {
  confinedScenario(`with bubblewrap ${what} nothing runs, and doctor says why`, async (box) => {
    confine(box, { command: ["touch", "ran"] });
    spoil(box);

    const [run, doctor] = await Promise.all([box.json(["run", "job"]), box.run(["doctor"])]);

    expect(run).toMatchObject({ outcome: "failed", reason: "sandbox", message: expect.stringContaining(remedy) });
    expect(readdirSync(box.path("work"))).toEqual([]);
    expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining(remedy.split(" ").at(-1)) });
  });
}

confinedScenario("exec runs a command under the policy that a dry run prints", async (box) => {
  const server = serveOnLoopback(box);
  box.write(".ssh/key", "secret");
  confine(box, { command: ["true"], sandbox: { domains: ["example.org"] } });

  const [exec, dry, doctor] = await Promise.all([
    box.run(["exec", "job", "--", ...sh(`cat ~/.ssh/key; curl -sf --noproxy '' http://${server}; pwd; exit 9`)]),
    box.json(["run", "job", "--dry-run"]),
    box.run(["doctor"]),
  ]);

  expect(exec).toMatchObject({ code: 9, stdout: `${box.path("work")}\n`, stderr: expect.stringContaining(server) });
  expect(dry.sandbox).toMatchObject({
    write: [box.path("work"), expect.stringContaining(`${box.state}/caches/`)],
    domains: expect.arrayContaining(["example.org", "registry.npmjs.org"]),
    unix_sockets: false,
  });
  expect(doctor.stdout).toContain("runs a confined command");
});

scenario("a sandbox that could not hold is a load error", async (box) => {
  box.write("work/.keep", "");
  const base = { command: ["true"], workdir: "~/work" };
  box.config(
    harnesses({
      home: { command: ["true"], sandbox: true },
      wide: { ...base, sandbox: { write: "~" } },
      url: { ...base, sandbox: { domains: ["https://example.org/"] } },
      loopback: { ...base, sandbox: { domains: ["localhost"] } },
      resident: { harness: "generic", args: ["sleep", "1"], sandbox: true },
    }),
  );

  const { code, stderr } = await box.run(["run", "home"]);

  expect(code).not.toBe(0);
  expect(stderr).toMatch(/"home": a sandbox cannot have the home.*"wide": sandbox.write cannot.*"url": domains must/s);
  expect(stderr).toMatch(/"loopback": localhost would open.*error: harness "resident": sandbox/s);
});

scenario("a wrapper that crashes says why in its last line, which is what a run reports", async (box) => {
  const { code, stderr } = await box.run(["--confine", "true"], { env: { HARNESS_SANDBOX_JOB: "{" } });

  expect(code).toBe(125);
  expect(explainFault("", stderr)).toMatch(/^the sandbox cannot be set up: its wrapper crashed: SyntaxError: .*JSON/);
});
