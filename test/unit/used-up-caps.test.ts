import { expect, test } from "bun:test";
import { Database } from "../../src/store/database.ts";
import { Store } from "../../src/store/store.ts";
import { harnessViews } from "../../src/view/harness-view.ts";
import { loader, oneShot } from "../support/config.ts";

const { loadClean } = loader();
/** A Wednesday. */
const NOW = new Date("2026-02-11T12:00").getTime();
const local = (time) => new Date(time).toISOString().replace(".000Z", "Z");

function viewAfterSpending(day, keys, budget = "") {
  const { harnesses, settings } = loadClean(`[budget]\n${budget}\n${oneShot({ schedule: "0 0 * * *", ...keys })}`);
  const store = new Store("/simulated/state", Database.inMemory());
  store.spend.add(day, "job", 1);
  return harnessViews(harnesses, { store, settings, now: NOW })[0];
}

test.each([
  ["daily_cost_usd", "2026-02-11", "2026-02-10", "today", "2026-02-12T00:00"],
  ["weekly_cost_usd", "2026-02-09", "2026-02-08", "this week", "2026-02-16T00:00"],
  ["monthly_cost_usd", "2026-02-01", "2026-01-31", "this month", "2026-03-01T00:00"],
])("a used-up %s is shown, and puts the next run off to its period's end", (key, first, before, words, end) => {
  expect(viewAfterSpending(first, { [key]: 1 })).toMatchObject({
    state: "scheduled",
    used_up_caps: [{ message: `${key} of $1.00 is used up for ${words}`, until: local(end) }],
    next_run: local(end),
  });
  expect(viewAfterSpending(before, { [key]: 1 }).used_up_caps).toEqual([]);
});

test("every used-up cap is named, and the next run waits for the last", () => {
  const view = viewAfterSpending("2026-02-11", { daily_cost_usd: 0.5, monthly_cost_usd: 9 }, "weekly_cost_usd = 1");
  expect(view.used_up_caps.map((cap) => cap.message)).toEqual([
    "daily_cost_usd of $0.50 is used up for today",
    "[budget] weekly_cost_usd of $1.00 is used up for this week",
  ]);
  expect(view.next_run).toBe(local("2026-02-16T00:00"));
});
