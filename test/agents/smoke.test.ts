/** The part of this suite that CI runs. Nothing here may rest on how fast a CLI is, or on when it retries. */
import { describe, expect, test } from "bun:test";
import { ANSWER, refuse, say, shell, steps } from "./mock/script.ts";
import { openHarness } from "./support/harness.ts";
import { installClis } from "./support/install.ts";

const SMOKED = ["claude", "codex"];
// At import, where no test's time limit covers a first install.
installClis(SMOKED);

const PROMPT = `---\nSay "hello" to $HOME, café included.\n`;
const SET_UP = `git config --global user.name User; git config --global user.email user@example.com
git init -q -b main work && git -C work commit -q --allow-empty -m start`;

describe.each(SMOKED)("%s", (cli) => {
  test("is fired by serve with its prompt file, and its answer and tokens are recorded", async () => {
    await using box = await openHarness({ clis: [cli] });
    box.write({ "prompts/job.md": PROMPT });
    box.configure(cli, { prompt_file: "~/prompts/job.md", schedule: "* * * * * *" });

    await box.serve();
    const run = await box.waitFor("a finished run", async () =>
      (await box.json("runs", "--limit", "500")).findLast(({ outcome }) => /success|failed/.test(outcome)),
    );

    expect(run).toMatchObject({ trigger: "schedule", outcome: "success", answer: ANSWER });
    expect(run.tokens.output).toBeGreaterThan(0);
    expect(box.turns[0].user).toContain(PROMPT);
  });

  test("works on a branch in the sandbox, passes the check, and resumes its session for a reply", async () => {
    await using box = await openHarness({ clis: [cli], script: steps(shell("echo work >file"), say("Finished.")) });
    await box.exec(["sh", "-c", SET_UP]);
    const check = ["grep", "-q", "work", "file"];
    box.configure(cli, { prompt: "Work.", auto_accept: true, sandbox: true, worktree: true, check });

    const run = await box.json("run", "job");

    expect(run).toMatchObject({ outcome: "success", answer: "Finished." });
    expect((await box.exec(["git", "show", `${run.branch}:file`], { cwd: "work" })).stdout).toBe("work\n");

    const reply = await box.json("reply", "1", "Once more.");

    expect(reply).toMatchObject({ outcome: "success", session_id: run.session_id });
    expect(box.turns.at(-1).user.join()).toMatch(/Work\..*Once more\./s);
  });

  test("fails its run when the model rejects the request", async () => {
    await using box = await openHarness({ clis: [cli], script: refuse("400") });
    box.configure(cli, { prompt: "Tidy up." });

    expect(await box.json("run", "job")).toMatchObject({ outcome: "failed", reason: "agent_error" });
  });
});
