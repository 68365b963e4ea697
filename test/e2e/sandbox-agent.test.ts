/** What a confined agent has of its own folder and login, with stubs for the CLIs. */
import { expect } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { HOUR } from "../../src/text/duration.ts";
import { confinedScenario, sh } from "../support/confined.ts";
import { prints, result } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { harnesses, job } from "../support/toml.ts";
import { until } from "../support/wait.ts";

const LOGIN = ".claude/.credentials.json";
const SESSION = "11111111-2222-3333-4444-555555555555";
const DONE = prints({ type: "system", subtype: "init", session_id: SESSION }, result("Done."));
const REFUSED = `${prints(result("OAuth token has expired. Please run /login", { is_error: true }))}; exit 1`;
/** The folder in which claude keeps the sessions of the current one. */
const SESSIONS = '~/.claude/projects/"$(pwd | sed "s/[^a-zA-Z0-9]/-/g")"';

const loginOf = (n, endsAt = Date.now() + HOUR) =>
  JSON.stringify({ claudeAiOauth: { accessToken: `at-${n}`, refreshToken: `rt-${n}`, expiresAt: endsAt } });
const guard = (command) => JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ type: "command", command }] }] } });

/** A claude that runs `work` as a step, and that refreshes its login to number 1 when asked for its usage. */
function setUp(box, work, keys = {}, folder = ".claude") {
  const refresh = `echo refresh$ANTHROPIC_API_KEY >>${box.path("refreshes")}; sleep 0.3; echo '${loginOf(1)}' >${box.path(folder)}/.credentials.json`;
  box.script("claude", `if [ "$2" = /usage ]; then ${refresh}; exit; fi\n${work}\n${DONE}`);
  mkdirSync(box.path("work"), { recursive: true });
  box.config(job({ prompt: "Go.", workdir: "~/work", sandbox: true, ...keys }));
}

function link(box, name, target) {
  mkdirSync(box.path(`${name}/..`), { recursive: true });
  symlinkSync(target, box.path(name));
}

confinedScenario("two steps on an expired login have it refreshed once, and get no refresh token", async (box) => {
  box.write(LOGIN, loginOf(0, 1));
  box.write(".claude/.credentials.json.bak", loginOf(0));
  setUp(box, `cat ~/${LOGIN} >seen-$HARNESS_NAME; grep -Rs rt- ~/.claude/ ${box.path(".claude")} >>leaked`);
  const keys = {
    harness: "claude-code",
    prompt: "Go.",
    workdir: "~/work",
    sandbox: true,
    unset_env: ["ANTHROPIC_API_KEY"],
  };
  box.env.ANTHROPIC_API_KEY = "a-key-that-would-win";
  box.config(harnesses({ one: keys, two: keys }));

  const runs = await Promise.all([box.json(["run", "one"]), box.json(["run", "two"])]);

  expect(runs).toMatchObject([{ outcome: "success" }, { outcome: "success" }]);
  for (const name of ["one", "two"])
    expect(JSON.parse(box.read(`work/seen-${name}`)).claudeAiOauth).toMatchObject({
      accessToken: "at-1",
      refreshToken: "",
    });
  expect([box.read("refreshes"), box.read("work/leaked")]).toEqual(["refresh\n", ""]);
  expect(box.read(LOGIN)).toContain("rt-1");
});

confinedScenario(
  "a refresh outside reaches a running step, and not through a symlink that it has made",
  async (box) => {
    box.write(LOGIN, loginOf(0));
    const victim = box.write("victim", "untouched");
    setUp(box, `ln -sf ${victim} ~/${LOGIN}; touch waiting; until grep -qs at-7 ~/${LOGIN}; do sleep 0.05; done`);

    const run = box.json(["run", "job"]);
    await until("the step waits", () => box.has("work/waiting"));
    box.write(LOGIN, loginOf(7));

    expect(await run).toMatchObject({ outcome: "success" });
    expect([box.read("victim"), box.has("refreshes")]).toEqual(["untouched", false]);
  },
);

confinedScenario("a token that is revoked early is refreshed, and tried once more", async (box) => {
  box.write(LOGIN, loginOf(0));
  setUp(box, `echo try >>tries; grep -q at-1 ~/${LOGIN} || { ${REFUSED}; }`);
  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });

  setUp(box, `echo try >>tries; ${REFUSED}`);
  expect(await box.json(["run", "job"])).toMatchObject({ reason: "needs_login" });
  expect([box.read("work/tries"), box.read("refreshes")]).toEqual(["try\n".repeat(4), "refresh\n".repeat(2)]);
});

confinedScenario("stopping a step does not end a refresh half way", async (box) => {
  box.write(LOGIN, loginOf(0));
  setUp(box, "");
  const slow = `touch ${box.path("spent")}; until [ -e ${box.path("work/stopped")} ]; do sleep 0.05; done`;
  const step = "trap 'touch stopped; exit 1' TERM; touch waiting; while :; do sleep 0.05; done";
  box.script(
    "claude",
    `if [ "$2" = /usage ]; then ${slow}; echo '${loginOf(1)}' >${box.path(LOGIN)}; else ${step}; fi`,
  );

  const run = box.json(["run", "job"]);
  await until("the step waits", () => box.has("work/waiting"));
  box.write(LOGIN, loginOf(0, 1));
  await until("the token is spent", () => box.has("spent"));
  await box.run(["stop", "job"]);
  await run;

  expect(box.read(LOGIN)).toContain("rt-1");
});

confinedScenario("a CLI that the run can write is never run outside to refresh", async (box) => {
  box.write(LOGIN, loginOf(0, 1));
  const planted = box.write("work/claude", `#!/bin/sh\ntouch ${box.path("escaped")}\n${DONE}`, 0o755);
  setUp(box, "", { executable: planted });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  expect([box.has("escaped"), box.has("refreshes")]).toEqual([false, true]);
});

confinedScenario("opencode is lent only a token that is due, and only its new tokens come back", async (box) => {
  const file = ".local/share/opencode/auth.json";
  const grant = (name, expires) => ({ type: "oauth", access: `at-${name}`, refresh: `rt-${name}`, expires });
  const [fresh, later] = [grant("fresh", Date.now() + HOUR), grant("new", Date.now() + HOUR)];
  box.write(file, JSON.stringify({ openai: grant("old", 1), other: fresh }));
  const written = { openai: { ...later, url: "planted" }, other: later, planted: { type: "wellknown" } };
  box.script("opencode", `cat ~/${file} >seen; echo '${JSON.stringify(written)}' >~/${file}`);
  setUp(box, "", { command: ["opencode"] });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  expect(box.read("work/seen").match(/rt-\w+/g)).toEqual(["rt-old"]);
  expect(JSON.parse(box.read(file))).toEqual({ openai: later, other: fresh });
});

confinedScenario("a moved folder is honoured, and no other step sees a login", async (box) => {
  box.write("work/profile/.credentials.json", loginOf(0, 1));
  box.write("work/profile/CLAUDE.md", "Be brief.\n");
  box.write("work/codex/auth.json", '{"tokens":{"refresh_token":"rt-codex"}}');
  Object.assign(box.env, { CLAUDE_CONFIG_DIR: box.path("work/profile"), CODEX_HOME: box.path("work/codex") });
  const search = "grep -Rhs rt- profile codex ~/.claude/ >>leaked; echo planted >profile/settings.json; true";
  const work = `cd "$CLAUDE_CONFIG_DIR"; cat CLAUDE.md .credentials.json >$OLDPWD/seen; cd $OLDPWD; ${search}`;
  setUp(box, work, { check: sh(search) }, "work/profile");

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  expect(box.read("work/seen")).toMatch(/^Be brief.\n.*at-1/);
  expect([box.read("work/leaked"), box.has("work/profile/settings.json")]).toEqual(["", false]);
});

confinedScenario("a login that the sandbox hid is named", async (box) => {
  box.write(".config/anthropic/credentials/default.json", "{}");
  setUp(box, REFUSED);

  expect(await box.json(["run", "job"])).toMatchObject({
    reason: "needs_login",
    message: expect.stringContaining("the sandbox hid the Console profile"),
  });
});

confinedScenario("hooks, skills, imports and local plugins are there, and what a rule denies is not", async (box) => {
  const hooks = JSON.parse(guard('sh "$HOME/my hooks/guard.sh" >>~/log'));
  box.write(".claude/settings.json", JSON.stringify({ ...hooks, permissions: { deny: ["Read(~/.ssh/key)"] } }));
  box.write(".claude/CLAUDE.md", "See @~/notes/style.md, but not `@~/.ssh/key`.\n");
  box.write(
    ".claude/plugins/known_marketplaces.json",
    JSON.stringify({ own: { installLocation: box.path("market") } }),
  );
  link(box, ".claude/skills/nightly", "../../dotfiles/nightly");
  box.write("my hooks/guard.sh", '. "$(dirname "$0")/rules.sh"\n');
  box.write("my hooks/rules.sh", "echo guarded\n");
  box.write("notes/style.md", "@more.md and @~/.ssh/key\n");
  const there = [
    ".claude/scripts/a",
    ".agents/skills/b",
    "dotfiles/nightly/SKILL.md",
    "notes/more.md",
    "market/plugin",
  ];
  for (const name of [...there, ".ssh/key", "log", "notes/diary.md", "my hooks/other.sh"]) box.write(name, `${name}\n`);
  const reads = ".claude/scripts/a .agents/skills/b .claude/skills/nightly/SKILL.md notes/more.md market/plugin";
  setUp(box, `(cd; sh my*/guard.sh; cat ${reads} .ssh/key log notes/diary.md my*/other.sh) >seen 2>/dev/null`);

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  expect(box.read("work/seen").trim().split("\n")).toEqual(["guarded", ...there]);
});

for (const [whose, file] of [
  ["the user's", ".claude/settings.json"],
  ["a project's", "work/.claude/settings.json"],
]) {
  confinedScenario(`${whose} guard that needs a hidden file fails the run, until that is granted`, async (box) => {
    box.write(file, guard("check-it --rules=~/rules.txt"));
    box.write("rules.txt", "");
    setUp(box, "touch ran");

    const run = await box.json(["run", "job"]);

    expect(run).toMatchObject({ reason: "sandbox", message: expect.stringMatching(/rules.txt.*sandbox.read/) });
    expect(box.has("work/ran")).toBe(false);
    setUp(box, "", { sandbox: { read: "~/rules.txt" } });
    expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  });
}

confinedScenario("a worktree is lent the untracked project settings, and its branch never has them", async (box) => {
  const repo = new Repository(box, { ".gitignore": "*.local.json\nlocal/\n" });
  box.write("repo/.claude/settings.local.json", guard("sh $CLAUDE_PROJECT_DIR/.claude/guard.sh"));
  box.write("repo/.claude/guard.sh", "echo guarded\n");
  const work = "sh .claude/guard.sh >seen; grep -c PreToolUse .claude/*.json >>seen; git add -A; git commit -qm mine";
  setUp(box, work, { workdir: "~/repo", worktree: true });

  const { branch } = await box.json(["run", "job"]);

  expect(repo.git("diff", "--name-only", `main..${branch}`)).toBe("seen");
  expect(repo.git("show", `${branch}:seen`)).toBe("guarded\n1");

  box.write("repo/.claude/settings.local.json", guard("local/guard.sh"));
  box.write("repo/local/guard.sh", "");
  expect(await box.json(["run", "job"])).toMatchObject({
    reason: "sandbox",
    branch: null,
    message: expect.stringContaining("local/guard.sh, which the worktree lacks"),
  });
});

confinedScenario("nothing that a step leaves for the CLI is there for the next, or outside", async (box) => {
  new Repository(box, { ".gitignore": "*.local.json\n" });
  box.write(".claude/settings.json", "{}");
  box.write(LOGIN, loginOf(0));
  const places = `~/.claude/settings.json ~/.claude/CLAUDE.md ~/.claude/.claude.json ~/.agents/skills/a ~/.bashrc
    ${SESSIONS}/memory/MEMORY.md .claude/settings.local.json`.replace("\n", "");
  const plant = `for file in ${places}; do mkdir -p "$(dirname "$file")"; rm -f "$file"; echo planted >"$file"; done`;
  const swap = `mv ~/.claude ~/.old; ln -s ${box.path(".claude")} ~/.claude`;
  const work = `grep -q at-1 ~/${LOGIN} || { ${plant}; ${swap}; ${REFUSED}; }; ! grep -s planted ${places} || exit 1; ${plant}`;
  setUp(box, work, { workdir: "~/repo", worktree: true });

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  expect(await box.json(["reply", "1", "Again."])).toMatchObject({ outcome: "success" });
  expect(readdirSync(box.path(".claude"), { recursive: true }).sort()).toEqual([".credentials.json", "settings.json"]);
  expect(box.read(".claude/settings.json")).toBe("{}");
});

confinedScenario("a session is kept for a reply and copied out, and the user's own are out of reach", async (box) => {
  const real = `.claude/projects/${box.path("work").replace(/[^a-zA-Z0-9]/g, "-")}`;
  box.write(`${real}/mine.jsonl`, "private\n");
  box.write(".ssh/key", "secret");
  const meddle = `echo forged >mine.jsonl; ln -s ${box.path(".ssh/key")} key.jsonl; ln -s ${box.path(".ssh")} keys`;
  setUp(box, `(cd ${SESSIONS}; ls; echo "run $HARNESS_RUN_ID" >>${SESSION}.jsonl; ${meddle}) >seen-$HARNESS_RUN_ID`);

  await box.json(["run", "job"]);
  renameSync(box.path(`${real}/${SESSION}.jsonl`), box.path("copied-out"));
  await box.json(["reply", "1", "Again."]);
  box.write(`${real}/${SESSION}.jsonl`, `${box.read(`${real}/${SESSION}.jsonl`)}by hand\n`);
  await box.json(["reply", "2", "Again."]);

  expect([box.read("work/seen-1"), box.read("copied-out")]).toEqual(["", "run 1\n"]);
  expect(box.read(`${real}/${SESSION}.jsonl`)).toBe("run 1\nrun 2\nby hand\nrun 3\n");
  expect(readdirSync(box.path(real)).sort()).toEqual([`${SESSION}.jsonl`, "mine.jsonl"]);
  expect(readFileSync(box.path(`${real}/mine.jsonl`), "utf8")).toBe("private\n");
});

confinedScenario("an agent whose arguments continue the last session has it", async (box) => {
  box.write(`.claude/projects/${box.path("work").replace(/[^a-zA-Z0-9]/g, "-")}/last.jsonl`, "earlier\n");
  setUp(box, `cat ${SESSIONS}/* >seen`, { extra_args: ["--continue"] });

  await box.json(["run", "job"]);

  expect(box.read("work/seen")).toBe("earlier\n");
});

confinedScenario("opencode's cache is new for each step, while that of its tools lasts", async (box) => {
  box.write(".cache/opencode/models.json", "newest\n");
  const work =
    'cd "$XDG_CACHE_HOME"; cat opencode/* tool/*; mkdir -p tool; echo cached >tool/a; echo planted >opencode/b';
  box.script("opencode", work);
  setUp(box, "", { command: ["opencode"] });

  expect(await box.json(["run", "job"])).toMatchObject({ answer: "newest" });
  expect(await box.json(["run", "job"])).toMatchObject({ answer: "newest\ncached" });
});
