/** Ordinary work in the sandbox, with stand-ins for its tools. test/toolchains has the real ones. */
import { expect } from "bun:test";
import { existsSync, mkdirSync, readdirSync, symlinkSync, truncateSync, utimesSync } from "node:fs";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { cacheOf } from "../../src/sandbox/caches.ts";
import { confinedScenario, confinedScenarioForEachUser, serveOnLoopback, sh } from "../support/confined.ts";
import { prints, result } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { harnesses, job } from "../support/toml.ts";
import { until } from "../support/wait.ts";

function confine(box, script, keys = {}) {
  box.write("work/.keep", "");
  box.config(job({ command: sh(script), workdir: "~/work", sandbox: true, ...keys }));
}

const IN_WORKTREE = { workdir: "~/repo", worktree: true };

function link(box, name, target) {
  mkdirSync(dirname(box.path(name)), { recursive: true });
  symlinkSync(target, box.path(name));
}

confinedScenario(
  "the user's npm settings hold, less their token, and the registry that they name answers",
  async (box) => {
    const registry = serveOnLoopback(box);
    const settings = `@corp:registry=http://${registry}/\nignore-scripts=true`;
    box.write(".npmrc", `${settings}\n//${registry}/:_authToken=secret`);
    confine(box, `curl -s http://${registry}/; echo; cat ~/.npmrc`);

    expect(await box.json(["run", "job"])).toMatchObject({ answer: `served\n${settings}`, blocked: [] });
  },
);

confinedScenario("settings that a step could write open no host and no file", async (box) => {
  const server = serveOnLoopback(box);
  box.write(".ssh/key", "private");
  const script = `echo registry=http://${server}/ | tee .npmrc >~/.npmrc; mkdir cargo; ln -s ${box.path(".ssh/key")} cargo/config.toml`;
  const check = sh(`! curl -sf --noproxy '' http://${server}/ && ! grep -s private ~/.cargo/config.toml`);
  confine(box, script, { check, env: { CARGO_HOME: box.path("work/cargo") } });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", blocked: [server] });
});

confinedScenario("version managers, a Go in ~/sdk and settings that XDG has moved are as by hand", async (box) => {
  box.write("config/mise/config.toml", '[tools]\nnode = "22"');
  box.write(".local/share/mise/installs/node/22/bin/node", "#!/bin/sh\necho node 22", 0o755);
  const shim =
    'v=$(tr -dc 0-9 <"${XDG_CONFIG_HOME:-$HOME/.config}/mise/config.toml"); ~/.local/share/mise/installs/node/$v/bin/node';
  box.write(".local/share/mise/shims/node", `#!/bin/sh\n${shim}`, 0o755);
  box.write(".local/share/uv/python/3.13/version", "python 3.13\n");
  box.write("tools/go/bin/go", '#!/bin/sh\ncat "$(dirname "$0")/../src/fmt"', 0o755);
  box.write("tools/go/pkg/tool/compile", "");
  box.write("tools/go/src/fmt", "go's source\n");
  box.write("sdk/go1.22/VERSION", "go1.22\n");
  box.write("jdk/release", "java 21\n");
  const PATH = `${box.home}/.local/share/mise/shims:${box.home}/tools/go/bin:${box.env.PATH}`;
  Object.assign(box.env, { PATH, JAVA_HOME: box.path("jdk") });
  confine(box, 'node; go; cat ~/.local/share/uv/python/3.13/version ~/sdk/go1.22/VERSION "$JAVA_HOME/release"');

  const run = await box.json(["--config", box.configPath, "run", "job"], {
    env: { XDG_CONFIG_HOME: box.path("config") },
  });

  expect(run.answer).toBe("node 22\ngo's source\npython 3.13\ngo1.22\njava 21");
});

confinedScenario("a global core.hooksPath runs", async (box) => {
  const repo = new Repository(box);
  box.write("hooks/commit-msg", '#!/bin/sh\necho "Hooked: yes" >>"$1"', 0o755);
  repo.git("config", "--global", "core.hooksPath", "~/hooks");
  confine(box, "echo a >a; git add a; git commit -qm mine", IN_WORKTREE);

  expect(repo.git("log", "-1", "--format=%B", (await box.json(["run", "job"])).branch)).toContain("Hooked: yes");
});

for (const worktree of [true, false]) {
  confinedScenario(
    `the checkout's .venv/bin works on PATH ${worktree ? "with" : "without"} a worktree`,
    async (box) => {
      new Repository(box, { ".gitignore": ".venv/\n" });
      box.write(".local/share/uv/python/3/bin/python3", "#!/bin/sh\necho python", 0o755);
      box.write("repo/.venv/lib/site.py", "");
      link(box, "repo/.venv/lib64", "lib");
      link(box, "repo/.venv/bin/python", box.path(".local/share/uv/python/3/bin/python3"));
      link(box, "repo/.venv/bin/python3", "python");
      box.env.PATH = `${box.path("repo/.venv/bin")}:${box.env.PATH}`;
      confine(box, "", { workdir: "~/repo", worktree, command: ["python3"], check: ["python"] });

      expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "python" });
    },
  );
}

confinedScenarioForEachUser("HOME lasts for the run, and the cache for the harness", async (box) => {
  new Repository(box);
  box.write(".cache/mine", "the user's");
  const table = {
    ...{ ...IN_WORKTREE, sandbox: true },
    worktree_setup: sh("echo run >>~/.state; echo browser >>~/.cache/browser; echo crate >>~/.cargo/registry/crate"),
    command: sh("cat ~/.state ~/.cache/browser ~/.cargo/registry/crate; ! test -e ~/.cache/mine"),
    check: sh('test -s ~/.state && test -s "$XDG_CACHE_HOME/browser"'),
  };
  box.config(harnesses({ one: table, other: table }));

  const runs = [];
  for (const name of ["one", "one", "other"]) runs.push(await box.json(["run", name]));

  expect(runs.map(({ outcome, message }) => [outcome, message])).toEqual(runs.map(() => ["success", null]));
  const once = "run\nbrowser\ncrate";
  expect(runs.map(({ answer }) => answer)).toEqual([once, "run\nbrowser\nbrowser\ncrate\ncrate", once]);
  expect([readdirSync(box.path(".cache")), box.has(`${box.state}/runs/1/home`)]).toEqual([["mine"], false]);
});

confinedScenario("a cache is emptied past 10 GiB, and after 30 days unused", async (box) => {
  confine(box, "true");
  const [large, old, recent] = ["job", "old", "recent"].map((name) =>
    box.write(`${cacheOf(box.state, name)}/file`, ""),
  );
  truncateSync(large, 10 * 2 ** 30 + 1);
  const leave = (file, days) => utimesSync(dirname(dirname(file)), 0, Date.now() / 1000 - days * 86_400);
  leave(old, 31);
  leave(recent, 29);

  await box.run(["run", "job"]);
  expect([large, old, recent].map(existsSync)).toEqual([false, false, true]);

  leave(recent, 31);
  await box.serve();
  await until("serve has removed the unused cache", () => !existsSync(recent));
});

confinedScenario("symlinks that a step leaves in its HOME lead Harness nowhere", async (box) => {
  box.write(".cargo/config.toml", "[net]\n");
  box.write("mine/kept", "kept");
  const plant = `cd ~; rm -rf .cargo .config; for name in .cargo .config reports; do ln -s ${box.path("mine")} $name; done; echo a >a`;
  confine(box, plant, { check: sh("grep -q net ~/.cargo/config.toml") });

  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "success",
    message: expect.not.stringContaining("kept,"),
  });
  expect(readdirSync(box.path("mine"))).toEqual(["kept"]);
});

confinedScenario("in a worktree run only set-up sees the checkout's ignored files", async (box) => {
  new Repository(box, { ".gitignore": "ignored/\n.env\n*.key\n" });
  for (const name of [".env", "ignored/a", "docs/b.key"]) box.write(`repo/${name}`, `${name}\n`);
  const script = "(cd ~/repo; cat .env ignored/a docs/b.key docs/guide.md) 2>/dev/null; true";
  confine(box, script, { ...IN_WORKTREE, worktree_setup: sh(script) });
  const hidden = await box.json(["run", "job"]);
  confine(box, script, { ...IN_WORKTREE, sandbox: { read: "~/repo/ignored" } });
  const allowed = await box.json(["run", "job"]);
  for (let n = 0; n < 600; n++) box.write(`repo/${n}.key`, "");
  confine(box, `${script}; git log --format=%s`, IN_WORKTREE);
  const many = await box.json(["run", "job"]);

  expect(box.read(`${box.state}/runs/1/worktree_setup.stdout`)).toBe(".env\nignored/a\ndocs/b.key\nguide\n");
  expect([hidden.answer, allowed.answer, many.answer]).toEqual(["guide", "ignored/a\nguide", "start"]);
});

confinedScenario("a first submodule update works, from the checkout's own copy", async (box) => {
  const [repo, library] = [new Repository(box), new Repository(box, { "lib.txt": "library" }, "library")];
  repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib");
  repo.git("commit", "-qm", "submodule");
  confine(box, "cat lib/lib.txt", { ...IN_WORKTREE, worktree_setup: ["git", "submodule", "update", "--init"] });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "library" });
});

confinedScenarioForEachUser("a step reaches its own socket, and its own server at 0.0.0.0", async (box) => {
  const reply = "SYSTEM:'read _; echo HTTP/1.0 200 OK; echo; echo own; sleep 0.1'";
  const retrying = (args) => `for _ in $(seq 200); do curl -sf ${args} && break; sleep 0.05; done`;
  confine(
    box,
    `socat UNIX-LISTEN:"$TMPDIR/tsx.pipe",fork ${reply} & socat TCP4-LISTEN:8123,fork ${reply} &
${retrying('--unix-socket "$TMPDIR/tsx.pipe" http://localhost/')}; ${retrying("http://0.0.0.0:8123/")}`,
  );

  expect(await box.json(["run", "job"])).toMatchObject({ answer: "own\nown", blocked: [] });
});

confinedScenario("a step ends though a listed server keeps its connection open, under a long TMPDIR", async (box) => {
  const sockets = [];
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
    socket.write("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nopen");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  box.onDispose(() => [sockets.map((socket) => socket.destroy()), server.close()]);
  const address = `127.0.0.1:${server.address().port}`;
  box.env.TMPDIR = `${box.home}/`.padEnd(56, "t");
  mkdirSync(box.env.TMPDIR);
  confine(box, `curl -s http://${address}`, { timeout: "60s", sandbox: { domains: [address] } });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "open" });
});

confinedScenario("known telemetry is refused without a note", async (box) => {
  confine(
    box,
    "for host in ab.chatgpt.com play.googleapis.com; do curl -s -w '%{http_connect} ' https://$host/; done; true",
  );

  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "success",
    answer: "403 403",
    message: null,
    blocked: [],
  });
});

confinedScenario("with no sandbox key and no check, a refused host fails the run", async (box) => {
  new Repository(box);
  const server = serveOnLoopback(box);
  box.script("claude", `curl -s --noproxy '' http://${server} >&2; echo a >a; ${prints(result("Done."))}`);
  const table = { ...IN_WORKTREE, harness: "claude-code", prompt: "Go." };
  box.config(harnesses({ bare: table, checked: { ...table, check: ["true"] }, keyed: { ...table, sandbox: true } }));

  const runs = [];
  for (const name of ["bare", "checked", "keyed"]) runs.push(await box.json(["run", name]));

  expect(runs.map(({ reason }) => reason)).toEqual(["sandbox", null, null]);
  expect(runs[0]).toMatchObject({
    branch: expect.any(String),
    message: expect.stringMatching(/domains.*sandbox = false/),
  });
  for (const { message } of runs) expect(message).toContain(`the sandbox refused ${server}`);
});

confinedScenario("a socket outside is open when read names it, or with unix_sockets", async (box) => {
  box.write("sockets/.keep", "");
  const server = Bun.serve({ unix: box.path("sockets/db"), fetch: () => new Response("served") });
  box.onDispose(() => server.stop(true));

  const answers = [];
  for (const sandbox of [{ read: "~/sockets" }, { read: "~/sockets/db" }, { read: "~/sockets", unix_sockets: true }]) {
    confine(box, `curl -s --unix-socket ${box.path("sockets/db")} http://localhost/ || echo closed`, { sandbox });
    answers.push((await box.json(["run", "job"])).answer);
  }

  expect(answers).toEqual(["closed", "served", "served"]);
});

confinedScenario("under a bubblewrap that cannot limit namespaces, a step still makes none", async (box) => {
  box.script("bwrap", `[ "$1" = --help ] && echo usage || exec ${Bun.which("bwrap")} "$@"`);
  confine(box, `${Bun.which("unshare")} --user true || echo refused`);

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "refused" });
});

confinedScenario("read may name a file of settings whole, or a part of the user's cache", async (box) => {
  box.write(".npmrc", "_auth=secret\n");
  box.write(".cache/models/a", "model\n");
  confine(box, 'cat ~/.npmrc ~/.cache/models/a; touch ~/.cache/new "$XDG_CACHE_HOME/new"', {
    sandbox: { read: ["~/.npmrc", "~/.cache/models"] },
  });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "_auth=secret\nmodel" });
});

confinedScenario("a file that is left in the private HOME is kept and named", async (box) => {
  confine(box, "mkdir ~/reports ~/.tool; echo news >~/reports/today.md; echo state >~/.tool/state");

  const { outcome, message } = await box.json(["run", "job"]);

  const home = `${box.state}/runs/1/home`;
  expect([outcome, message]).toEqual([
    "success",
    `it wrote ~/reports/today.md in its private HOME, which is kept at ${home}. sandbox.write would let it write in yours`,
  ]);
  expect([box.read(`${home}/reports/today.md`), box.has(`${home}/.tool`)]).toEqual(["news\n", false]);
});

confinedScenarioForEachUser("a write to the user's own HOME fails, and the run names the key", async (box) => {
  confine(box, `echo news >${box.path("today.md")}`);

  const { reason, message } = await box.json(["run", "job"]);

  expect(reason).toBe("exit");
  expect(message).toEndWith("Note: it was confined; if that is the cause, the likeliest key is sandbox.write");
});

confinedScenario("work that is stashed before a timeout is kept and named", async (box) => {
  const repo = new Repository(box);
  confine(box, "echo fixed >src/app.txt; echo new >new; git stash -qu; sleep 600", { ...IN_WORKTREE, timeout: "8s" });

  const { outcome, message } = await box.json(["run", "job"]);

  expect([outcome, repo.git("stash", "list")]).toEqual(["timed_out", ""]);
  repo.git("apply", /in a stash is kept at (\S+),/.exec(message)[1]);
  expect([box.read("repo/src/app.txt"), box.read("repo/new")]).toEqual(["fixed\n", "new\n"]);
});
