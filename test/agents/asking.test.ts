import { expect, test } from "bun:test";
import { say, shell } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";

const SET_UP = `git config --global user.name User; git config --global user.email user@example.com
git init -q -b main work && git -C work commit -q --allow-empty -m start`;
const TOLD = 'end your answer with a paragraph that begins "NEEDS YOU:"';
const QUESTION = "**NEEDS YOU:** Postgres or SQLite?\n\n- Postgres\n- SQLite";
const WITHOUT_SYSTEM_PROMPT = ["gemini", "crush", "copilot"];

/** A model that asks only if it has been told how, and finishes once it has its answer. */
function script(heard) {
  const text = `${heard.system}\n${heard.user.join("\n")}`;
  if (text.includes("Take SQLite.")) return say("Finished.")(heard);
  if (heard.toolResults.length === 0) return shell("echo begun >file")(heard);
  return say(text.includes(TOLD) ? `I began.\n\n${QUESTION}` : "Nobody told me how to ask.")(heard);
}

test.each(Object.keys(CLIS))("%s is told how to ask, and its question waits for a reply", async (cli) => {
  await using box = await openHarness({ clis: [cli], script });
  await box.exec(["sh", "-c", SET_UP]);
  // As most users have it: a refusal of its telemetry must not fail a run that has no check.
  delete box.env.CRUSH_DISABLE_METRICS;
  const keys = { worktree: true, auto_accept: true, timeout: "70s", on_success: "echo once >>~/published" };
  box.configure(cli, { prompt: "Add a database.", ...keys });
  const published = async () => (await box.exec(["cat", "published"])).stdout;

  const asked = await box.json("run", "job");

  expect(asked).toMatchObject({ outcome: "failed", reason: "needs_human", branch: "harness/job/1" });
  expect(asked.message).toStartWith(QUESTION);
  expect(box.turns[0].system.includes(TOLD)).toBe(!WITHOUT_SYSTEM_PROMPT.includes(cli));
  expect(await box.json("tasks")).toMatchObject([{ waiting_for: "answer" }]);
  expect(await published()).toBe("");

  expect(await box.json("reply", "1", "Take SQLite.")).toMatchObject({ outcome: "success", answer: "Finished." });
  // With its session or without, the model knows what it asked, and can ask again.
  const { system, user, toolResults } = box.turns.at(-1);
  if (cli === "crush") expect(user.join()).toContain("Postgres or SQLite?");
  else expect(toolResults).toHaveLength(1);
  expect(`${system}${user}`).toContain(TOLD);
  expect(await published()).toBe("once\n");
});
