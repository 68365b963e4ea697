import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { ANSWER, say, shell } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";

const [PROMPT, MESSAGE] = ["Tidy up.", "Now the attic."];

/** Where each CLI that can continue a session keeps them. */
const SESSIONS = {
  claude: ".claude/projects",
  codex: ".codex/sessions",
  opencode: ".local/share/opencode",
  gemini: ".gemini/tmp",
  pi: ".pi/agent/sessions",
  copilot: ".copilot",
  qwen: ".qwen/projects",
};

test.concurrent.each(Object.keys(SESSIONS))(
  "%s continues its session, counting only the new tokens, and starts afresh once it has lost it",
  async (cli) => {
    await using box = await openHarness({ clis: [cli] });
    box.configure(cli, { prompt: PROMPT });
    const first = await box.json("run", "job");

    const second = await box.json("reply", String(first.id), MESSAGE);

    expect(second).toMatchObject({
      outcome: "success",
      session_id: first.session_id,
      tokens: { input: 100, output: 20 },
    });
    const told = box.turns.at(-1).user;
    expect(told.findIndex((text) => text.includes(PROMPT))).toBeWithin(
      0,
      told.findIndex((text) => text.includes(MESSAGE)),
    );

    await box.exec(["rm", "-r", SESSIONS[cli]]);
    const third = await box.json("reply", String(second.id), MESSAGE);

    expect(third).toMatchObject({ outcome: "success", answer: ANSWER });
    expect(third.session_id).not.toBe(first.session_id);
  },
  240_000,
);

test.concurrent.each([
  ["codex", ["codex", "exec", "--skip-git-repo-check", "Hello."], ["resume", "--last"]],
  ["qwen", ["qwen", "Hello."], ["--continue"]],
  ["copilot", ["copilot", "-p", "Hello."], ["--continue"]],
])("%s is not charged for the part of a session that Harness has no record of", async (cli, earlier, extra_args) => {
  await using box = await openHarness({ clis: [cli] });
  await box.exec(earlier, { cwd: "work" });
  box.configure(cli, { prompt: PROMPT, extra_args });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", tokens: { input: 100, output: 20 } });
  expect(box.turns.at(-1).user.join()).toContain("Hello.");
});

test.concurrent("claude with --continue is charged for each run, not for the session so far", async () => {
  await using box = await openHarness({ clis: ["claude"] });
  // Harness has no record of this part of the session.
  await box.exec(["claude", "-p", "--model", CLIS.claude.model, "Hello."], { cwd: "work" });
  box.configure("claude", { prompt: PROMPT, extra_args: ["--continue"] });

  for (let run = 0; run < 2; run++) expect(await box.json("run", "job")).toMatchObject({ cost_usd: 0.001 });
  expect(box.turns.at(-1).user).toContain("Hello.");
});

test.concurrent("a codex session that began with auto_accept does not keep it", async () => {
  const script = (heard) =>
    (heard.user.join().includes(MESSAGE) && heard.toolResults.length === 0 ? shell("touch made") : say(ANSWER))(heard);
  await using box = await openHarness({ clis: ["codex"], script });
  box.configure("codex", { prompt: PROMPT, auto_accept: true });
  const first = await box.json("run", "job");
  box.configure("codex", { prompt: PROMPT, prompt_delivery: "stdin" });

  expect(await box.json("reply", String(first.id), MESSAGE)).toMatchObject({ session_id: first.session_id });
  expect(box.turns.at(-1).toolResults).toHaveLength(1);
  expect(existsSync(box.path("work/made"))).toBe(false);
});
