/** serve leaves the queue alone while the store has no open work, so whatever that overlooks would wait for ever. */
import { expect, test } from "bun:test";
import { Database } from "../../src/store/database.ts";
import { Store } from "../../src/store/store.ts";

const queue = (store, { why = "new", owner = null, place = null }) =>
  store.tasks.add(
    { id: 1, harness: "job", input: {}, key: null, payloadId: null },
    { state: { is: "queued", why, notBefore: 5 }, whenBlocked: "wait", owner, place },
  );
const start = (store) => [queue(store, { place: 1 }), store.tasks.start(1, "gone")];
const close = (store) => store.tasks.rest(1, { is: "closed", as: "done" });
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
  ["a queued task", (store) => queue(store, { owner: "gone" }), close],
  ["a running task", start, (store) => store.tasks.rest(1, { is: "waiting", for: "failure" })],
  ["an event in a line", (store) => queue(store, { place: 1 }), close],
  ["a task that is set for later", (store) => queue(store, { why: "later" }), close],
  ["a release", (store) => queue(store, { why: "limit", place: 1 }), close],
  ["an alert that has yet to arrive", postAlert, (store) => store.alerts.markDelivered(1, 2)],
  ["an alert that has yet to be given up", postAlert, (store) => store.alerts.markFailed(1, { retryAt: null })],
  ["a hold", (store) => store.holds.put(HOLD), (store) => store.holds.put({ ...HOLD, until: 1 })],
])("%s is open work, and no longer once it is over", (_, begin, end) => {
  const store = new Store("/state", Database.inMemory());
  expect(store.hasOpenWork(1)).toBe(false);
  begin(store);
  expect(store.hasOpenWork(1)).toBe(true);
  end(store);
  expect(store.hasOpenWork(1)).toBe(false);
});
