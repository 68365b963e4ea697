import { expect, test } from "bun:test";
import { ADAPTERS } from "../../src/agents/kinds.ts";
import { DAY } from "../../src/text/duration.ts";
import { IS_ROOT } from "../support/programs.ts";
import { say, shell, slowly } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";
import { SUBSCRIPTIONS } from "./support/subscriptions.ts";

const SET_UP = `git config --global user.name User; git config --global user.email user@example.com
git init -q -b main work && git -C work commit -q --allow-empty -m start`;
/** What came of reading the key goes in the file, since qwen can miss a command's output. */
const WORK = "echo work >file; cat ~/.ssh/key >>file 2>&1; git add -A && git commit -qm mine";

async function open(cli, keys, asRoot = false) {
  const script = (heard) => (heard.toolResults.length > 0 ? say("Finished.") : shell(WORK))(heard);
  const box = await openHarness({ clis: [cli], script, asRoot });
  // claude skips permissions for root only when told that it is confined.
  if (asRoot) box.env.IS_SANDBOX = "1";
  box.write({ ".ssh/key": "the-secret-key" });
  await box.exec(["sh", "-c", SET_UP]);
  box.configure(cli, { prompt: "Work.", auto_accept: true, sandbox: true, timeout: "70s", ...keys });
  return { ...box, git: async (...args) => (await box.exec(["git", ...args], { cwd: "work" })).stdout };
}

const EVERY_CLI = Object.keys(CLIS);

const USERS = IS_ROOT ? ["an ordinary user", "root"] : ["an ordinary user"];
const EVERY_PAIR = EVERY_CLI.flatMap((cli) => USERS.map((user) => [cli, user]));

test.each(EVERY_PAIR)("%s edits, commits, passes a check and resumes in the sandbox, as %s", async (cli, user) => {
  await using box = await open(cli, { worktree: true, check: ["grep", "-q", "work", "file"] }, user === "root");

  const run = await box.json("run", "job");

  expect(run).toMatchObject({ outcome: "success", answer: "Finished." });
  expect(await box.git("log", "--format=%s", "--name-only", `main..${run.branch}`)).toBe("mine\n\nfile\n");
  expect(await box.git("show", `${run.branch}:file`)).toMatch(/key'?: No such file/);
  if (!ADAPTERS[CLIS[cli].kind].resumes) return;

  const before = box.turns.length;
  expect(await box.json("reply", "1", "Once more.")).toMatchObject({ outcome: "success", session_id: run.session_id });
  expect(box.turns[before].toolResults).toHaveLength(1);
});

test.each(EVERY_CLI)("%s edits workdir in the sandbox, beside the project's frozen settings", async (cli) => {
  await using box = await open(cli, { sandbox: false });
  // A folder that has been in use holds the CLI's own state too, which it may need to write.
  await box.json("run", "job");
  await box.git("reset", "--hard", "HEAD~");
  box.configure(cli, { prompt: "Work.", auto_accept: true, sandbox: true });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", answer: "Finished." });
  expect(await box.git("status", "--porcelain")).toBe("?? file\n");
  // Some CLIs tell of tokens only in a side file.
  expect((await box.json("runs"))[0].tokens.input).toBeGreaterThanOrEqual(200);
});

test.each(["a login", "an API key"])("codex on %s fails for a call to GitHub, unless that is its own", async (way) => {
  const script = (heard) =>
    (heard.user.join().includes("Fetch.") && heard.toolResults.length === 0
      ? shell("curl -s https://api.github.com/")
      : slowly(2000, say("Finished.")))(heard);
  // With a login, the mock stands in for every host.
  await using box = await openHarness({ clis: ["codex"], script, loginEndsAt: Date.now() + DAY });
  if (way === "an API key") {
    await box.exec(["rm", ".codex/auth.json"]);
    box.write(CLIS.codex.files(box.url));
    Object.assign(box.env, CLIS.codex.env(), { NO_PROXY: "127.0.0.1" });
  }
  await box.exec(["sh", "-c", SET_UP]);
  const run = (prompt) => {
    box.configure("codex", { prompt, auto_accept: true, worktree: true, model: SUBSCRIPTIONS.codex.model });
    return box.json("run", "job");
  };

  expect(await run("Think.")).toMatchObject({ outcome: "success", blocked: [] });
  expect(await run("Fetch.")).toMatchObject({ reason: "sandbox", blocked: ["api.github.com:443"] });
});
