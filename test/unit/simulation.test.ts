import { expect, test } from "bun:test";
import { workOf } from "../simulation/ledger.ts";
import { World } from "../simulation/world.ts";
import { seeded } from "../support/random.ts";

const SEED = Number(process.env.HARNESS_TEST_SEED ?? 1);

test("in a year of 58 harnesses every slot has one account, every input is done once or waits in sight, and no run starts without a place or past a brake", async () => {
  const world = new World(seeded(SEED), Date.UTC(2026, 0, 1));

  await world.playUntil(Date.UTC(2027, 0, 1));

  const records = world.store.runs.list({ limit: -1 }).reverse();
  world.auditor.checkAccounts(records);
  expect(world.ledger.open("owed")).toEqual([]);
  expect(world.store.runs.active().filter((run) => run.trigger !== "retry" && run.trigger !== "release")).toEqual([]);

  // A year in which nothing went wrong would prove nothing.
  const seen = new Set(records.flatMap((run) => [run.trigger, run.outcome, `${run.outcome} ${run.reason}`]));
  const kinds = ["catch_up", "retry", "release", "manual", "missed", "cancelled replaced", "failed usage_limit"];
  kinds.push("after", "failed budget", "skipped queue_full");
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
    ...["webhooks", "triggers with input", "a run for later", "reply", "reruns", "reject", "review", "stop"],
    ...["restart of a run", "desk cut", "login expired"],
  ]);
  expect([...world.ledger.seen]).toEqual(
    expect.arrayContaining([
      ...["message", "retry", "limit", "interruption"].map((why) => `continued after ${why}`),
      ...["set aside with its harness", "a branch replaced"],
    ]),
  );
  expect([...world.auditor.reached].sort()).toEqual(["fleet", "local", "max_parallel", "more than one pool holds"]);
  expect(records.some((run) => run.message?.includes("weekly_cost_usd"))).toBe(true);

  const slots = [...world.auditor.slots.values()].flat().length;
  const runs = records.filter((run) => run.startedAt !== null).length;
  const inputs = new Set(records.filter((run) => run.input !== null && run.reason !== "overlap").map(workOf)).size;
  if (process.env.HARNESS_TEST_SEED) console.log({ seed: SEED, slots, runs, inputs, ...world.counts });
}, 300_000);
