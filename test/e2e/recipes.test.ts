import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellWords } from "../../src/text/plain.ts";
import { confinedScenario } from "../support/confined.ts";
import { stubIssues } from "../support/gh.ts";
import { prints, result } from "../support/night.ts";
import { HARNESS, ROOT } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { until } from "../support/wait.ts";
import { freePort } from "../support/webhooks.ts";

const RECIPES = readFileSync(join(ROOT, "docs/recipes.md"), "utf8")
  .split(/^## /m)
  .slice(1)
  .map((text) => ({ title: text.split("\n", 1)[0], blocks: [...text.matchAll(/^```(\w+)\n(.*?)^```$/gms)] }));

/** What each agent so far was told, newest first. */
async function prompts(box) {
  const runs = await box.json(["runs"]);
  return runs.filter((run) => run.prompt_sha256).map(({ id }) => box.read(`${box.state}/runs/${id}/prompt.md`));
}
const lastPrompt = async (box) => (await prompts(box))[0];
const untilSuccess = (box, name) => box.untilRun(name, (run) => run.outcome === "success");

/** What each recipe promises. `printed` is the output of its commands. */
const PROMISES = {
  async "Triage that remembers"(box, printed) {
    expect(printed).toContain("The text of issue 7");
    expect((await box.json(["run", "triage"])).reason).toBe("no_input");
    expect(await prompts(box)).toHaveLength(1);
  },
  async "A three-step pipeline"(box) {
    await untilSuccess(box, "publish");
    expect(await lastPrompt(box)).toContain("README.md");
    const notes = readdirSync(box.home).filter((name) => /^notes-[\d-]{10}\.md$/.test(name));
    expect(notes.map((name) => box.read(name).trim())).toEqual(["The answer."]);
  },
  async "Fix issue 123"(box) {
    expect(await lastPrompt(box)).toMatch(/Fix issue 123.*The text of issue 123/s);
    expect(await box.json(["runs"])).toMatchObject([
      { outcome: "queued", trigger: "at", params: { issue: "124" } },
      { outcome: "success", review: "waiting" },
    ]);
  },
  async "Run when CI calls"(box) {
    expect(await untilSuccess(box, "diagnose")).toMatchObject({ source: "webhook.ci" });
    expect(await lastPrompt(box)).toContain("error: no such table");
  },
  async "A drop folder"(box) {
    await untilSuccess(box, "inbox");
    expect(await lastPrompt(box)).toContain("March,12");
    expect(box.read("inbox/sales.csv.md").trim()).toBe("The answer.");
  },
  async "Ten similar jobs"(box, printed) {
    expect(await box.json(["list"])).toHaveLength(10);
    expect(printed).toContain("(from audit)");
    expect(await lastPrompt(box)).toContain("for race conditions.");
  },
};

test("every recipe is tested", () => {
  expect(RECIPES.map(({ title }) => title)).toEqual(Object.keys(PROMISES));
});

function furnish(box) {
  new Repository(box, { "README.md": "An app." }, "app");
  box.script("harness", `exec ${shellWords(HARNESS)} "$@"`);
  // An agent that is given outside text must not be able to read the user's key.
  const pries = `! grep -q '^## Input' || ! cat ${box.write(".ssh/id", "the key")} || exit 1`;
  box.script("claude", `${pries}\n[ -z "$HARNESS_PARAM_ISSUE" ] || echo mended >fix\n${prints(result("The answer."))}`);
  box.script("make", "test -e fix");
  stubIssues(box, [7]);
  box.write("build.log", "error: no such table\n");
  box.write("sales.csv", "month,sold\nMarch,12\n");
}

async function pauseSchedules(box) {
  await box.run(["pause", "--all"]);
  for (const { name, schedule } of await box.json(["list"])) if (!schedule) await box.run(["resume", name]);
}

for (const { title, blocks } of RECIPES) {
  confinedScenario(`the recipe "${title}" works as it is written`, async (box) => {
    furnish(box);
    // The one change, since something else on this machine may have the recipe's port.
    const port = freePort();
    let printed = "";
    for (const [, language, written] of blocks) {
      const text = written.replaceAll(":8484", `:${port}`);
      if (language === "toml") {
        box.config(text);
        expect((await box.json(["validate"])).problems).toEqual([]);
        // Or a slot could fall in the midst of the test.
        if (text.includes("schedule =")) await pauseSchedules(box);
        const serve = await box.serve();
        if (text.includes("webhook_listen")) await until("it listens", () => serve.stdout.includes("listening"));
      } else {
        const { code, stdout, stderr } = await box.run(["-ec", text], { program: ["/bin/sh"] });
        expect(code, stdout + stderr).toBe(0);
        printed += stdout;
      }
    }
    await PROMISES[title](box, printed);
  });
}
