import { expect, test } from "bun:test";
import { World } from "../simulation/world.ts";
import { seeded } from "../support/random.ts";

const SEED = Number(process.env.HARNESS_TEST_SEED ?? 1);

test("in a year of fifty harnesses every slot has one account, and no run starts without a place or past a brake", async () => {
  const world = new World(seeded(SEED), Date.UTC(2026, 0, 1));

  await world.playUntil(Date.UTC(2027, 0, 1));

  const records = world.store.runs.list({ limit: -1 }).reverse();
  world.auditor.checkAccounts(records);
  expect(world.store.runs.active().filter((run) => run.trigger !== "retry" && run.trigger !== "release")).toEqual([]);

  // A year in which nothing went wrong would prove nothing.
  const seen = new Set(records.flatMap((run) => [run.trigger, run.outcome, `${run.outcome} ${run.reason}`]));
  const kinds = ["catch_up", "retry", "release", "manual", "missed", "cancelled replaced", "failed usage_limit"];
  kinds.push(
    "interrupted lost",
    "interrupted shutdown",
    ...["overlap", "paused", "held", "budget"].map((why) => `skipped ${why}`),
  );
  expect(kinds.filter((kind) => !seen.has(kind))).toEqual([]);
  const alerts = ["failed", "missed", "paused", "held", "budget", "recovered"].map((event) => `${event} alert`);
  expect(world.counts).toContainKeys([
    ...alerts,
    "adoption",
    "sleep",
    "clock set back",
    "reload",
    "fallback",
    "start by a fallback",
  ]);
  expect([...world.auditor.reached].sort()).toEqual(["fleet", "local", "max_parallel", "more than one pool holds"]);
  expect(records.some((run) => run.message?.includes("weekly_cost_usd"))).toBe(true);

  const slots = [...world.auditor.slots.values()].flat().length;
  const runs = records.filter((run) => run.startedAt !== null).length;
  if (process.env.HARNESS_TEST_SEED) console.log({ seed: SEED, slots, runs, ...world.counts });
});
