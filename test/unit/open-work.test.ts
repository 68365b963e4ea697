/** serve leaves the queue alone while the store has no open work, so whatever that overlooks would wait for ever. */
import { expect, test } from "bun:test";
import { Database } from "../../src/store/database.ts";
import { Store } from "../../src/store/store.ts";

const queue = (store, fields) =>
  store.runs.insert({ harness: "job", trigger: "manual", outcome: "queued", changedAt: 1, ...fields });
const endRun = (store) => store.runs.update(1, { outcome: "success", endedAt: 2, owner: null });
const postAlert = (store) => store.alerts.post("gone", "command", "{}", null);
const HOLD = {
  account: "a",
  harness: "job",
  adapter: "codex",
  message: "",
  struckAt: 1,
  until: 2,
  strikes: 1,
  alertedAt: 1,
};

test.each([
  ["a queued run", (store) => queue(store, { owner: "gone" }), endRun],
  ["a running run", (store) => queue(store, { owner: "gone", outcome: "running" }), endRun],
  ["an event in the backlog", (store) => queue(store, { place: 1 }), endRun],
  ["a run that is set for later", (store) => queue(store, { notBefore: 5 }), endRun],
  ["an alert that has yet to arrive", postAlert, (store) => store.alerts.markDelivered(1, 2)],
  ["an alert that has yet to be given up", postAlert, (store) => store.alerts.markFailed(1, { retryAt: null })],
  ["a hold", (store) => store.holds.put(HOLD), (store) => store.holds.put({ ...HOLD, until: 1 })],
  [
    "an owed release",
    (store) => store.standings.update("job", { owed: 1 }),
    (store) => store.standings.update("job", { owed: 0 }),
  ],
])("%s is open work, and no longer once it is over", (_, begin, end) => {
  const store = new Store("/state", Database.inMemory());
  expect(store.hasOpenWork(1)).toBe(false);
  begin(store);
  expect(store.hasOpenWork(1)).toBe(true);
  end(store);
  expect(store.hasOpenWork(1)).toBe(false);
});
