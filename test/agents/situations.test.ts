import { describe, expect, test } from "bun:test";
import { CANNOT_HAPPEN, SITUATIONS } from "./situations.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";

const prompt = "Tidy up.";

describe.each(Object.keys(SITUATIONS))("%s:", (name) => {
  const { verdict, except, script, keys, loggedOut, files = {}, run: more = {} } = SITUATIONS[name];
  const cells = Object.keys(CLIS).map((cli) => [cli, except?.[cli] ?? verdict]);

  test.concurrent.each(cells.filter(([, expected]) => expected !== CANNOT_HAPPEN))(
    "a run of %s ends as %s",
    async (cli, expected) => {
      await using box = await openHarness({ clis: [cli], script: script(cli), loggedOut });
      box.write(files);
      box.configure(cli, { prompt, auto_accept: true, schedule: "@daily", ...keys?.(cli) });

      const run = await box.json("run", "job");

      expect(run.reason ?? run.outcome, run.message).toBe(expected);
      if (expected === verdict) expect(run).toMatchObject(more);
      // With a dead server the run may end before the model hears of it.
      if (!files["mcp.json"]) expect(box.turns.some(({ user }) => user.join().includes(prompt))).toBe(!loggedOut);
      const [{ state }] = await box.json("list");
      expect(state === "held").toBe(expected === "usage_limit");
      // Where Harness does the counting, it learns of the turn too many from the stream, and more may be under way.
      if (expected === "max_turns") expect(box.turns.length).toBeWithin(3, 8);
    },
    240_000,
  );
});
