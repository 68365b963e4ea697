import { afterAll, describe, expect, test } from "bun:test";
import { ANSWER } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";
import { PINS } from "./support/install.ts";

const LINE = "Each line of this long prompt has to reach the model, café included.";
const PROMPTS = {
  "quotes and $": `Say "hello" and 'goodbye' to $HOME, $(id), \`id\` and $& in C:\\temp.\n\n\tKeep {cwd} as it is.\n`,
  "a leading ---": "---\ntitle: Weekly digest\n---\n\nSummarise the week.\n",
  "200 KB": Array.from({ length: 2800 }, (_, index) => `${index}. ${LINE}\n`).join(""),
};

/** The prompts at whose ends a CLI alters the whitespace: for all but copilot, those that it can only take on stdin. */
const TRIMMED = { "a leading ---": (text) => text.trim(), "200 KB": (text) => text.trim() };
const ALTERED = {
  pi: TRIMMED,
  copilot: { ...TRIMMED, "quotes and $": (text) => text.trim() },
  qwen: { "200 KB": (text) => `${text}\n\n` },
  crush: { "200 KB": (text) => `${text}\n\n` },
};

/** copilot puts this before every prompt. */
const DATE_LINE = /^<current_datetime>.*\n\n/;

const UNFINISHED = ["queued", "running", "skipped", "missed"];
const results = {};
afterAll(() => console.table(results));

describe.each(Object.keys(CLIS))("serve in tmux fires %s on a schedule", (cli) => {
  test.each(Object.keys(PROMPTS))("and the model receives a prompt file with %s", async (name) => {
    results[cli] = { version: PINS[cli].version, ...results[cli], [name]: "FAILED" };
    await using box = await openHarness({ clis: [cli] });
    box.write({ "prompts/job.md": PROMPTS[name] });
    box.configure(cli, { prompt_file: "~/prompts/job.md", schedule: "* * * * * *" });

    await box.serve();
    const run = await box.waitFor("a finished run", async () =>
      (await box.json("runs", "--limit", "500")).findLast(({ outcome }) => !UNFINISHED.includes(outcome)),
    );

    expect(run).toMatchObject({ harness: "job", trigger: "schedule", outcome: "success", answer: ANSWER });
    const received = box.turns[0].user.map((text) => text.replace(DATE_LINE, ""));
    expect(received).toContain(ALTERED[cli]?.[name]?.(PROMPTS[name]) ?? PROMPTS[name]);
    results[cli][name] = `success in ${(run.duration_ms / 1000).toFixed(1)} s`;
  });
});
