import { expect, test } from "bun:test";
import { refuse, shell } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";

const ALL = Object.keys(CLIS);
const prompt = "Tidy up.";

test.each(ALL)("a 401 fails a run of %s as needs_login", async (cli) => {
  await using box = await openHarness({ clis: [cli], script: refuse("401") });
  box.configure(cli, { prompt });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "failed", reason: "needs_login" });
  expect(box.turns[0].user).toContain(prompt);
});

test.each(ALL)("a spent quota fails a run of %s as usage_limit and holds the harness", async (cli) => {
  await using box = await openHarness({ clis: [cli], script: refuse("quota") });
  box.configure(cli, { prompt, schedule: "@daily" });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "failed", reason: "usage_limit" });
  expect(await box.json("list")).toMatchObject([{ name: "job", state: "held" }]);
  expect(box.turns[0].user).toContain(prompt);
});

// crush prints no events, so its turns cannot be counted.
test.each(ALL.filter((cli) => cli !== "crush"))(
  "max_turns stops %s when the model calls tools for ever",
  async (cli) => {
    // Each command differs, or the CLI's own loop detector would end the run. Each takes a moment, as a real turn does.
    const script = (heard) => shell(`sleep 0.3; echo turn ${heard.toolResults.length}`)(heard);
    await using box = await openHarness({ clis: [cli], script });
    box.configure(cli, { prompt, auto_accept: true, max_turns: 3 });

    expect(await box.json("run", "job")).toMatchObject({ outcome: "failed", reason: "max_turns" });
    // Where Harness does the counting, it learns of the turn too many from the stream, and the next may be under way.
    expect(box.turns.length).toBeGreaterThanOrEqual(3);
    expect(box.turns.length).toBeLessThanOrEqual(5);
  },
);
