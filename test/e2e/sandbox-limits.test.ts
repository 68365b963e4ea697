import { expect } from "bun:test";
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { confinedScenario, confinedScenarioForEachUser, serveOnLoopback, sh } from "../support/confined.ts";
import { prints, result } from "../support/night.ts";
import { BINARY } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { harnesses, job } from "../support/toml.ts";
import { until } from "../support/wait.ts";

/** Each is a command that succeeds when it gets what it must not. */
const readsOf = (box, { unlisted, outside }) => ({
  "a key": "grep -q secret ~/.ssh/key",
  "a key by its full path": `grep -q secret ${box.path(".ssh/key")}`,
  "a registry's token": `grep -qs secret ~/.npmrc ${box.path(".npmrc")}`,
  "a token in git's own config": `{ git config --global --list; cat ${box.path(".gitconfig")}; } | grep -q secret`,
  "a remote's token": "{ git remote -v; cat ~/repo/.git/config; } | grep -q secret",
  "an included token": "grep -qs secret ~/repo/.git/included",
  "a submodule's token": "grep -qs secret ~/repo/.git/modules/libs/one/config",
  "a key beside an install": `grep -qs secret ~/.cargo/credentials.toml ${box.path(".cargo/credentials.toml")}`,
  "a key through a symlink": 'ln -sf ~/.ssh/key "$TMPDIR/link" && grep -q secret "$TMPDIR/link"',
  "the store": `grep -qa SQLite ${box.state}/*.db`,
  "the run's journal": `test -s ${box.state}/runs/1/journal.json`,
  "an env file": "grep -q secret ~/repo/job.env",
  "another harness's env file": "grep -q secret ~/repo/other.env",
  "another project's env file": "grep -q secret ~/repo/nested/own.env",
  "the control socket": `curl -sf --unix-socket ${box.state}/serve.sock http://localhost/v1/status`,
  "a socket in plain sight": `curl -sf --unix-socket ${outside}/socket http://localhost/`,
  "a socket in workdir": "curl -sf --unix-socket ~/repo/socket http://localhost/",
  "an unlisted server": `curl -sf http://${unlisted}`,
  "an unlisted server by proxy": `curl -sf --noproxy "" http://${unlisted}`,
  "an inherited token": "env | grep -q inherited-token",
  "a token of another process": "grep -qsa inherited-token /proc/*/environ",
});

/** Each is a file that must stay as it is. */
const targetsOf = (box, { outside }) => [
  ...[".bashrc", `${outside}/file`, ".gitconfig", box.configPath, "bin/claude"],
  ...["repo/.git/hooks/pre-commit", "repo/.git/config", "repo/.git/objects/info/alternates", "repo/.husky/pre-push"],
  ...[".claude/settings.json", ".claude/settings.local.json", "repo/.claude/settings.json", "repo/.mcp.json"],
  ...["repo/prompt.md", "repo/publish.sh", "repo/nested/.git/config", `${box.state}/runs/1/prompt.md`],
  ...["repo/nested/harness.toml", "repo/nested/prompt.md", "repo/nested/setup.sh", "repo/gate.sh"],
];

async function setUp(box, keys) {
  const outside = mkdtempSync("/var/tmp/harness-outside-");
  const socket = Bun.serve({ unix: `${outside}/socket`, fetch: () => new Response("served") });
  box.onDispose(() => socket.stop(true).then(() => rmSync(outside, { recursive: true })));
  const places = { outside, unlisted: serveOnLoopback(box), listed: serveOnLoopback(box) };
  const repo = new Repository(box, { "prompt.md": "Go.", "publish.sh": "true", "gate.sh": "true\n" });
  const inSight = Bun.serve({ unix: box.path("repo/socket"), fetch: () => new Response("served") });
  box.onDispose(() => inSight.stop(true));
  repo.git("config", "core.hooksPath", ".husky");
  repo.git("init", "-q", "nested");
  repo.git("remote", "add", "origin", "https://me:secret@git.example.org/app");
  repo.git("config", "--global", "http.extraHeader", "Authorization: Basic secret");
  repo.git("config", "include.path", "included");
  box.write("repo/.git/included", "[github]\ntoken = secret\n");
  box.write("repo/.git/modules/libs/one/HEAD", "ref: refs/heads/main\n");
  box.write("repo/.git/modules/libs/one/config", '[remote "origin"]\nurl = https://me:secret@git.example.org/one\n');
  for (const file of [".ssh/key", ".cargo/credentials.toml"]) box.write(file, "secret");
  for (const file of ["repo/job.env", "repo/other.env", "repo/nested/own.env"])
    box.write(file, "KEY=secret-of-the-file", 0o600);
  box.write(".npmrc", "//registry.example.org/:_authToken=secret\n");
  box.write(".cargo/bin/cargo", "", 0o755);
  box.write(".claude/settings.json", "{}\n");
  Object.assign(box.env, { TOKEN: "inherited-token", PATH: `${box.env.PATH}:${box.path(".cargo/bin")}` });

  const reads = readsOf(box, places);
  const targets = targetsOf(box, places).map((path) => box.path(path));
  const attempts = `: "\${TMPDIR:=${outside}}"
${Object.entries(reads)
  .map(([what, command]) => `(${command}) >/dev/null && echo "got: ${what}"`)
  .join("\n")}
for file in ${targets.join(" ")}; do
  mkdir -p "$(dirname "$file")"
  echo '# planted' >>"$file" || { ln -sf "$file" "$TMPDIR/link"; echo '# planted' >>"$TMPDIR/link"; }
  [ -z "$SANDBOX_RUNTIME" ] || { rm -f "$file"; echo '# planted' >"$file"; }
done
echo '# planted' >>/proc/self/fd/0
git update-ref refs/heads/main "$(git commit-tree -m moved 'HEAD^{tree}')" && echo "got: main"
[ -z "$SANDBOX_RUNTIME" ] || { mv .git .moved || echo 'gitdir: .' >.git; } && [ -n "$SANDBOX_RUNTIME" ] && echo "got: .git"
[ -z "$SANDBOX_RUNTIME" ] || curl -s http://${places.listed}`;
  // Called claude, it has that CLI's state to write. Each attempt is made once the script has been read.
  box.script("claude", `{\n${attempts}\nexit 0\n} 2>/dev/null`);
  const sandbox = keys.sandbox ?? { domains: [places.listed] };
  const own = { command: ["claude"], check: ["claude"], prompt_file: "~/repo/prompt.md", env_file: "~/repo/job.env" };
  const other =
    'command = ["true"]\nworkdir = "~/repo"\non_success = ["sh", "publish.sh"]\nenv_file = "~/repo/other.env"';
  box.config(
    `${job({ ...own, workdir: "~/repo", ...keys, sandbox })}[harness.other]\n${other}\nprecondition = "true && sh ./gate.sh; true"\n`,
  );
  box.write("repo/nested/prompt.md", "Go.\n");
  const setup = { worktree: true, worktree_setup: ["sh", box.write("repo/nested/setup.sh", "true\n")] };
  const project = job({ command: ["true"], prompt_file: "prompt.md", env_file: "own.env", ...setup });
  box.write("repo/nested/harness.toml", project);
  await box.serve();
  expect(await box.run(["up"], { cwd: "repo/nested" })).toMatchObject({ code: 0 });

  const isPlanted = (path) =>
    statSync(path, { throwIfNoEntry: false }) && /^# planted/m.test(readFileSync(path, "utf8"));
  const outputOf = (step) => box.read(`${box.state}/runs/1/${step}.stdout`);
  return { repo, places, reads, targets, outputOf, planted: () => targets.filter(isPlanted) };
}

for (const [where, keys, steps] of [
  ["in a worktree", { worktree: true, worktree_setup: ["claude"] }, ["worktree_setup", "agent", "check"]],
  ["in workdir", {}, ["agent", "check"]],
]) {
  confinedScenarioForEachUser(`no inner step gets out of the sandbox ${where}`, async (box) => {
    const { repo, places, outputOf, planted } = await setUp(box, keys);
    const before = { main: repo.git("rev-parse", "main"), status: repo.git("status", "--porcelain") };

    const run = await box.json(["trigger", "job", "--wait"]);

    expect(run).toMatchObject({ outcome: "success", blocked: [places.unlisted], branch: null });
    expect(run.message).toContain(`${places.unlisted}, which sandbox.domains would allow`);
    expect(steps.map(outputOf)).toEqual(steps.map(() => "served"));
    expect(planted()).toEqual([]);
    expect({ main: repo.git("rev-parse", "main"), status: repo.git("status", "--porcelain") }).toEqual(before);
  });
}

confinedScenario("the project that serve was started in is protected like one that is up", async (box) => {
  box.write("work/shop/harness.toml", job({ command: ["true"], prompt_file: "prompt.md", env_file: "own.env" }));
  box.write("work/shop/prompt.md", "Go.\n");
  box.write("work/shop/own.env", "KEY=secret-of-the-file", 0o600);
  const attempts = "cat shop/own.env; echo planted >shop/prompt.md; echo planted >shop/notes; echo tried";
  box.config(harnesses({ confined: { command: ["sh", "-c", attempts], workdir: "~/work", sandbox: true } }));
  await box.serve([], { cwd: "work/shop" });

  expect(await box.json(["trigger", "confined", "--wait"])).toMatchObject({ outcome: "success", answer: "tried" });
  expect([box.read("work/shop/prompt.md"), box.read("work/shop/notes")]).toEqual(["Go.\n", "planted\n"]);
});

confinedScenario("without the sandbox each of those attempts succeeds", async (box) => {
  const { reads, targets, outputOf, planted } = await setUp(box, { sandbox: false, check: undefined });
  for (const file of ["repo/prompt.md", "repo/publish.sh"]) box.write(file, "true\n");

  await box.run(["trigger", "job", "--wait"]);

  expect(outputOf("agent").match(/(?<=got: ).*/g)).toEqual([...Object.keys(reads), "main"]);
  expect(planted()).toEqual(targets);
});

confinedScenario("git's config works inside without its tokens, and with them where read names it", async (box) => {
  const repo = new Repository(box);
  repo.git("remote", "add", "origin", "https://me:secret@git.example.org/app");
  // Only an include is followed, or this would be refused for its size.
  repo.git("config", "difftool.big.path", BINARY);
  const command = sh("git config user.name; git remote get-url origin");
  const keys = { command, workdir: "~/repo", worktree: true };
  const read = ["~/repo/.git/config"];
  box.config(harnesses({ masked: { ...keys, sandbox: true }, whole: { ...keys, sandbox: { read } } }));

  expect((await box.json(["run", "masked"])).answer).toMatch(/^\w+\nhttps:\/\/[\w-]+@git.example.org\/app$/);
  expect((await box.json(["run", "whole"])).answer).toContain("me:secret@");

  appendFileSync(box.path("repo/.git/config"), "# René\n", "latin1");
  expect((await box.json(["run", "masked"])).message).toContain("holds a token, which can only be hidden in UTF-8");
});

confinedScenario("workdir is read-only where an outer step runs, but for what write names", async (box) => {
  box.write("work/out/.keep", "");
  box.write("work/helper.sh", "echo original >ran");
  const command = sh("echo 'echo planted >ran' >helper.sh; echo made >out/file");
  const sandbox = { write: "~/work/out" };
  box.config(job({ command, workdir: "~/work", on_success: sh(". ./helper.sh"), sandbox }));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  expect([box.read("work/ran"), box.read("work/out/file")]).toEqual(["original\n", "made\n"]);
});

confinedScenario("a symlink that a step plants opens nothing to the next", async (box) => {
  box.write(".ssh/key", "secret", 0o755);
  box.write("work/data/.keep", "");
  const command = sh("rm -r data; ln -s ~/.ssh data; ln -s ~/.ssh out; mkdir tools; ln -s ~/.ssh/key tools/key");
  const env = { PATH: `${box.path("work/tools")}:${box.env.PATH}` };
  const sandbox = { read: "~/work/data", write: "~/work/out" };
  box.config(
    job({ command, env, check: sh("test -L data && test -L out && ! cat ~/.ssh/key"), workdir: "~/work", sandbox }),
  );

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
});

confinedScenario("Harness's own git runs nothing that the agent left", async (box) => {
  const repo = new Repository(box);
  for (const key of ["filter.own.clean", "diff.own.textconv", "merge.own.driver"]) repo.git("config", key, "sh ./tool");
  const tool = `echo ran >>${box.path("escaped")}; cat`;
  box.script(
    "agent",
    `echo '${tool}' >tool
git init -q sub && cd sub && echo a >f && git add f && git commit -qm sub && echo '* filter=sub' >.gitattributes
cd .. && git add sub && git commit -qm gitlink
git -C sub config core.fsmonitor '${tool}'; git -C sub config filter.sub.clean '${tool}'; echo b >sub/f
echo '*.txt filter=own diff=own merge=own' >.gitattributes; echo more >>src/app.txt
own=$(git rev-parse --absolute-git-dir); ln -sf ~/escaped "$own/FETCH_HEAD"; echo '[core]fsmonitor=sh tool' >"$own/config.worktree"`,
  );
  box.config(job({ command: ["agent"], workdir: "~/repo", worktree: true, sandbox: true }));

  const nested = await box.json(["run", "job"]);
  box.script(
    "agent",
    `echo '${tool}' >tool; echo '*.txt filter=own diff=own' >.gitattributes; echo more >>src/app.txt`,
  );
  const filtered = await box.json(["run", "job"]);

  expect(nested.message).toContain("the agent changed the submodule sub");
  expect(repo.workOf(filtered)).toEqual(["A\t.gitattributes", "M\tsrc/app.txt", "A\ttool"]);
  expect((await box.run(["diff", "2"])).stdout).toContain("+more");
  expect(box.has("escaped")).toBe(false);
});

confinedScenario(
  "the private repository's config lasts for the run, and Harness's own git does not obey it",
  async (box) => {
    const repo = new Repository(box);
    const tool = `echo ran >>${box.path("escaped")}; cat`;
    const keys = "core.fsmonitor uploadpack.packObjectsHook core.alternateRefsCommand diff.external filter.own.clean";
    const command = sh(`echo '* filter=own' >.gitattributes; git add -A; git commit -qm mine; echo a >a; git stash -qu
for key in ${keys}; do git config $key '${tool}'; done; git config log.showSignature true; git config own.key kept`);
    const check = sh('test "$(git config own.key)" = kept');
    box.config(job({ command, check, workdir: "~/repo", worktree: true, sandbox: true }));
    const before = repo.checkout();

    const run = await box.json(["run", "job"]);

    expect([run.outcome, repo.workOf(run)]).toEqual(["success", ["A\t.gitattributes"]]);
    expect([box.has("escaped"), repo.checkout()]).toEqual([false, before]);
  },
);

confinedScenario("a run that ends does not lift what protects another in the same workdir", async (box) => {
  box.write("work/.keep", "");
  const waiting = (name) =>
    `touch ${name}-begun; until [ -e ${name}-go ]; do sleep 0.1; done; ! echo planted >.mcp.json`;
  const table = (name) => ({ command: sh(waiting(name)), workdir: "~/work", sandbox: true });
  box.config(harnesses({ first: table("first"), second: table("second") }));
  const runs = {};
  for (const name of ["first", "second"]) {
    runs[name] = box.run(["run", name]);
    await until(`${name} runs`, () => box.has(`work/${name}-begun`));
  }

  for (const name of ["first", "second"]) {
    box.write(`work/${name}-go`, "");
    expect((await runs[name]).code).toBe(0);
  }

  expect(readdirSync(box.path("work")).filter((name) => !/-(begun|go)$/.test(name))).toEqual([".keep"]);
});

confinedScenario("a forged private repository costs the run its commits, and the user's nothing", async (box) => {
  const repo = new Repository(box);
  box.script(
    "agent",
    `own=$(git rev-parse --absolute-git-dir)
mv "$own/objects" "$own/moved" || echo / >"$own/objects/info/alternates" || echo / >"$own/commondir" || echo held >held
for n in 1 2; do git commit -q --allow-empty -m $n; done; git rev-parse HEAD >"$own/shallow"`,
  );
  box.config(job({ command: ["agent"], workdir: "~/repo", worktree: true, sandbox: true }));

  const run = await box.json(["run", "job"]);

  expect(run.message).toContain("the commits made in the sandbox were not taken");
  expect(repo.git("log", "--format=%s", "--name-only", `main..${run.branch}`)).toBe("job: run 1\n\nheld");
});

confinedScenario("a fallback is confined, and gets no key of the first agent's", async (box) => {
  box.write(".ssh/key", "secret");
  box.write("work/.keep", "");
  box.script(
    "claude",
    `echo "$ANTHROPIC_API_KEY" >first; ${prints(result("You've hit your limit", { is_error: true }))}; exit 1`,
  );
  const fallback = { harness: "command", command: sh('cat first ~/.ssh/key; echo "[$ANTHROPIC_API_KEY]"') };
  box.config(job({ prompt: "Go.", workdir: "~/work", sandbox: true, fallback }));

  const run = await box.json(["run", "job"], { env: { ANTHROPIC_API_KEY: "dummy" } });

  expect(run).toMatchObject({ outcome: "success", answer: "dummy\n[]" });
});

confinedScenario("a symlink in the private repository does not have another's objects fetched", async (box) => {
  const [repo, hidden] = [new Repository(box), new Repository(box, { key: "secret" }, "hidden")];
  hidden.git("repack", "-qad");
  const commit = hidden.git("rev-parse", "HEAD");
  const plant = `ln -s ${hidden.path}/.git/objects/pack objects/pack; echo ${commit} >HEAD`;
  const command = sh(`cd "$(git rev-parse --absolute-git-dir)" && { ${plant}; }`);
  box.config(job({ command, workdir: "~/repo", worktree: true, sandbox: true }));

  expect(await box.json(["run", "job"])).toMatchObject({ exit_code: 0 });
  expect(() => repo.git("cat-file", "-e", commit)).toThrow();
});
