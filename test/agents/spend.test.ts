import { expect, test } from "bun:test";
import { adding, shell, slowly } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { CONFIG, openHarness } from "./support/harness.ts";

test("four claude runs at once, on a model that never stops, pass a daily cap by at most one call each", async () => {
  const [CAP, CALL] = [1, 0.1];
  // 20,000 tokens at the $5 a million that the built-in table has for this model.
  const usage = { input: 20_000, output: 0 };
  const turn = (heard) => shell(`sleep 0.5; echo turn ${heard.toolResults.length}`)(heard);
  await using box = await openHarness({ clis: ["claude"], script: slowly(300, adding({ usage }, turn)) });
  const names = ["a", "b", "c", "d"];
  const keys = `harness = "claude-code"\nmodel = "${CLIS.claude.model}"\nprompt = "Go on."\nworkdir = "~/work"\nauto_accept = true\n`;
  box.write({
    [CONFIG]: `[budget]\ndaily_cost_usd = ${CAP}\n${names.map((name) => `[harness.${name}]\n${keys}`).join("")}`,
  });

  const runs = await Promise.all(names.map((name) => box.json("run", name)));

  expect(runs.map((run) => [run.outcome, run.reason])).toEqual(names.map(() => ["failed", "budget"]));
  // The mock's own count of calls is what a vendor would bill.
  expect(box.turns.length).toBeLessThanOrEqual(CAP / CALL + names.length);
  const [{ cost_usd: booked }] = await box.json("spend", "--by", "agent");
  expect(booked).toBeGreaterThanOrEqual(CAP);
  expect(Math.round(booked / CALL)).toBeLessThanOrEqual(box.turns.length);
});
