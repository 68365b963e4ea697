import { describe, expect, test } from "bun:test";
import { SITUATIONS } from "./situations.ts";
import { CLIS } from "./support/clis.ts";
import { openHarness } from "./support/harness.ts";

const prompt = "Tidy up.";

describe.each(Object.keys(SITUATIONS))("%s:", (name) => {
  const { verdict, except, script, keys, loggedOut } = SITUATIONS[name];

  test.concurrent.each(Object.keys(CLIS).map((cli) => [cli, except?.[cli] ?? verdict]))(
    "a run of %s ends as %s",
    async (cli, expected) => {
      await using box = await openHarness({ clis: [cli], script: script(cli), loggedOut });
      box.configure(cli, { prompt, auto_accept: true, schedule: "@daily", ...keys?.(cli) });

      const run = await box.json("run", "job");

      expect(run.reason ?? run.outcome, run.message).toBe(expected);
      expect(box.turns.some(({ user }) => user.join().includes(prompt))).toBe(!loggedOut);
      const [{ state }] = await box.json("list");
      expect(state === "held").toBe(expected === "usage_limit");
      // Where Harness does the counting, it learns of the turn too many from the stream, and more may be under way.
      if (expected === "max_turns") expect(box.turns.length).toBeWithin(3, 8);
    },
    240_000,
  );
});
