/** The real CLIs, confined, on subscriptions whose refresh tokens can be spent only once. */
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { HOUR, MINUTE } from "../../src/text/duration.ts";
import { say, shell, steps } from "./mock/script.ts";
import { CONFIG, openHarness } from "./support/harness.ts";
import { SUBSCRIPTIONS } from "./support/subscriptions.ts";

const SET_UP = `git config --global user.name User; git config --global user.email user@example.com
git init -q -b main work && git -C work commit -q --allow-empty -m start`;
const EXPIRED = () => Date.now() - HOUR;
const PATIENCE = 4 * MINUTE;
/** Prints the files that hold a refresh token, in the private HOME and in the user's own. The pattern does not match itself. */
const SEARCH = (home) => `grep -Rls -D skip 'dummy-refresh-toke[n]' ~/.[a-z]* ${home}/.[a-z]*; echo searched`;

async function open(cli, loginEndsAt, script, keys = {}) {
  const box = await openHarness({ clis: [cli], loginEndsAt, script: (heard) => script(box)(heard) });
  await box.exec(["sh", "-c", SET_UP]);
  const configure = (more) =>
    box.configure(cli, { prompt: "Work.", auto_accept: true, model: SUBSCRIPTIONS[cli].model, ...more });
  configure({ worktree: true, ...keys });
  const [file] = Object.keys(SUBSCRIPTIONS[cli].files({ endsAt: 0 }));
  return {
    ...box,
    configure,
    login: () => readFileSync(box.path(file), "utf8"),
    outside: () => {
      configure({ sandbox: false });
      return box.json("run", "job");
    },
  };
}

describe.each(Object.keys(SUBSCRIPTIONS))("%s", (cli) => {
  test(
    "starts confined on an expired login, resumes for a reply, and works outside afterwards",
    async () => {
      const script = () => steps(shell("echo work >file"), say("Finished."));
      await using box = await open(cli, EXPIRED(), script);

      const run = await box.json("run", "job");

      expect(run).toMatchObject({ outcome: "success", answer: "Finished.", blocked: [], message: null });
      expect(box.account.refreshes).toBe(1);

      const reply = await box.json("reply", "1", "Once more.");

      expect(reply).toMatchObject({ outcome: "success", session_id: run.session_id });
      expect(box.turns.at(-1).user.join()).toMatch(/Work\..*Once more\./s);
      expect(await box.outside()).toMatchObject({ outcome: "success" });
      expect(box.login()).toContain(box.account.refresh);
      expect(box.account.reuses).toBe(0);
    },
    PATIENCE,
  );

  test(
    "is refused a token in mid-run, and finishes on a new one; no step sees a refresh token before it needs it",
    async () => {
      const script = (box) => (heard) => {
        if (heard.toolResults.length > 0) return say("Finished.")(heard);
        if (box.account.refreshes > 0) return shell("true")(heard);
        box.account.revoke();
        return shell(`{ ${SEARCH(box.env.HOME)}; } >found`)(heard);
      };
      await using box = await open(cli, Date.now() + HOUR, script);

      const run = await box.json("run", "job");

      expect(run).toMatchObject({ outcome: "success", answer: "Finished." });
      expect(box.account.reuses).toBe(0);
      expect(box.login()).toContain(box.account.refresh);
      const found = (await box.exec(["git", "show", `${run.branch}:found`], { cwd: "work" })).stdout;
      // gemini refreshes for itself, every hour, and its token can be used again.
      expect(found.replace(/.*\/\.gemini\/oauth_creds\.json\n/g, "")).toBe("searched\n");
    },
    PATIENCE,
  );

  test(
    "resumes in the sandbox a session that began outside it, and sees no other",
    async () => {
      const look = `grep -Rls -D skip 'Another tas[k]' ~/.[a-z]* $OPENCODE_DB; echo searched`;
      const script = () => (heard) =>
        (heard.user.join().includes("Once more.") ? steps(shell(look), say("Done.")) : say("Done."))(heard);
      await using box = await open(cli, Date.now() + HOUR, script, { worktree: undefined });
      const run = await box.json("run", "job");
      box.configure({ sandbox: false, prompt: "Another task." });
      await box.json("run", "job");
      box.configure({ sandbox: true });

      const reply = await box.json("reply", "1", "Once more.");

      expect(reply).toMatchObject({ outcome: "success", session_id: run.session_id });
      expect(box.turns.at(-1).user.join()).toMatch(/Work\..*Once more\./s);
      expect(box.turns.at(-1).toolResults.join()).toMatch(/searched/);
      expect(box.turns.at(-1).toolResults.join()).not.toMatch(/\.jsonl?|\.db/);
    },
    PATIENCE,
  );
});

test.each(["claude", "codex", "pi", "gemini"])(
  "a session of a confined %s can be resumed outside",
  async (cli) => {
    await using box = await open(cli, Date.now() + HOUR, () => say("Done."), { worktree: undefined, sandbox: true });
    const run = await box.json("run", "job");
    await box.json("reply", "1", "Once more.");
    box.configure({ sandbox: false });

    expect(await box.json("reply", "2", "And outside.")).toMatchObject({ session_id: run.session_id });
    expect(box.turns.at(-1).user.join()).toMatch(/Work\..*Once more\..*And outside\./s);
  },
  PATIENCE,
);

test.each(["claude", "codex", "pi"])("two confined %ss that start on an expired login refresh it once", async (cli) => {
  await using box = await open(cli, EXPIRED(), () => say("Done."));
  box.account.lagMs = 1000;
  const job = readFileSync(box.path(CONFIG), "utf8");
  box.write({ [CONFIG]: job + job.replace("harness.job", "harness.other") });

  const runs = await Promise.all([box.json("run", "job"), box.json("run", "other")]);

  expect(runs).toMatchObject([{ outcome: "success" }, { outcome: "success" }]);
  expect(box.account).toMatchObject({ refreshes: 1, reuses: 0 });
});

test.each(["claude", "codex", "pi"])("a confined %s gets a new token when its own has minutes left", async (cli) => {
  await using box = await open(cli, Date.now() + 3 * MINUTE, () => say("Done."));

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
  expect(box.account).toMatchObject({ refreshes: 1, reuses: 0 });
  expect(box.login()).toContain(box.account.refresh);
});

test("a confined claude carries on when the user's own refreshes the login", async () => {
  const script = (box) => async (heard) => {
    if (heard.toolResults.length > 0) return say("Finished.")(heard);
    box.account.revoke();
    await box.exec(["claude", "-p", "/usage"]);
    return shell(`until grep -q ${box.account.access} ~/.claude/.credentials.json; do sleep 0.1; done`)(heard);
  };
  await using box = await open("claude", Date.now() + HOUR, script);

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", answer: "Finished." });
  expect(box.turns).toHaveLength(2);
  expect(box.account).toMatchObject({ refreshes: 1, reuses: 0 });
});

test.each([
  ["claude", "CLAUDE_CONFIG_DIR", ".claude", "mv .claude.json moved/"],
  ["codex", "CODEX_HOME", ".codex", ""],
  ["pi", "PI_CODING_AGENT_DIR", ".pi/agent", ""],
  ["opencode", "XDG_DATA_HOME", ".local/share", ""],
])("a confined %s has the login that %s leads to", async (cli, variable, folder, more) => {
  await using box = await open(cli, EXPIRED(), () => say("Done."));
  await box.exec(["sh", "-c", `mv ${folder} moved; ${more}`]);
  box.env[variable] = box.path("moved");

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
  expect((await box.exec(["grep", "-rl", box.account.refresh, "moved"])).stdout).toMatch(/json\n$/);
  expect(box.account).toMatchObject({ refreshes: 1, reuses: 0 });
});
