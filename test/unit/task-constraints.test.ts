/** The store refuses a task, a change or a message whose columns contradict its state. */
import { expect, test } from "bun:test";
import { Database } from "../../src/store/database.ts";

const TASK = { harness: "job", whenBlocked: "wait", run: 1 };
const OWNED = { ...TASK, state: "queued", why: "new", notBefore: 0, owner: "serve" };
const IN_LINE = { ...OWNED, owner: null, place: 1 };
const LATER = { ...OWNED, owner: null, why: "later" };
const RUNNING = { ...TASK, state: "running", owner: "serve" };
const WAITING = { ...TASK, state: "waiting", waitingFor: "review" };
const PARKED = { ...IN_LINE, state: "waiting", waitingFor: "failure" };
const CLOSED = { ...TASK, state: "closed", closedAs: "done" };
const CHANGE = { task: 1, run: 1, repository: "/repo", branch: "b", review: "waiting" };
const MESSAGE = { task: 1, after: 1, author: "user", text: "more", state: "new" };

const db = Database.inMemory();

test("each right state is taken", () => {
  const stopping = { ...RUNNING, place: 1, stopRequest: "operator" };
  const rows = [OWNED, IN_LINE, LATER, RUNNING, stopping, WAITING, PARKED, CLOSED];
  expect(rows.map((row) => db.insert("tasks", row))).toEqual(rows.map((_, index) => index + 1));
  expect([db.insert("changes", { ...CHANGE, run: 2, branch: "c" }), db.insert("messages", MESSAGE)]).toEqual([1, 1]);
});

test.each([
  ["an unknown state", { ...TASK, state: "asleep" }, "state IN"],
  ["an unknown rule for being blocked", { ...OWNED, whenBlocked: "drop" }, "when_blocked IN"],
  ["queued for an unknown reason", { ...OWNED, why: "whim" }, "why IN"],
  ["waiting for something unknown", { ...WAITING, waitingFor: "rain" }, "waiting_for IN"],
  ["closed as something unknown", { ...CLOSED, closedAs: "lost" }, "closed_as IN"],
  ["waiting for nothing", { ...WAITING, waitingFor: null }, "waiting_has_a_reason"],
  ["queued and waiting", { ...OWNED, waitingFor: "failure" }, "waiting_has_a_reason"],
  ["running and waiting", { ...RUNNING, waitingFor: "review" }, "waiting_has_a_reason"],
  ["closed and waiting", { ...CLOSED, waitingFor: "answer" }, "waiting_has_a_reason"],
  ["closed with no result", { ...CLOSED, closedAs: null }, "closed_has_a_result"],
  ["queued with a result", { ...OWNED, closedAs: "done" }, "closed_has_a_result"],
  ["running with a result", { ...RUNNING, closedAs: "done" }, "closed_has_a_result"],
  ["waiting with a result", { ...WAITING, closedAs: "done" }, "closed_has_a_result"],
  ["queued for no reason", { ...OWNED, why: null, notBefore: null }, "queued_has_a_reason"],
  ["running and queued", { ...OWNED, state: "running" }, "queued_has_a_reason"],
  ["waiting for review and queued", { ...PARKED, waitingFor: "review" }, "queued_has_a_reason"],
  ["closed and queued", { ...IN_LINE, ...CLOSED }, "queued_has_a_reason"],
  ["queued with no time", { ...OWNED, notBefore: null }, "queued_has_a_time"],
  ["closed with a time", { ...CLOSED, notBefore: 0 }, "queued_has_a_time"],
  ["queued with nobody to start it", { ...OWNED, owner: null }, "queued_has_a_turn"],
  ["queued with an owner and a place", { ...OWNED, place: 1 }, "queued_has_a_turn"],
  ["set for later with an owner", { ...LATER, owner: "serve" }, "queued_has_a_turn"],
  ["set for later with a place", { ...LATER, place: 1 }, "queued_has_a_turn"],
  ["set aside with no place to return to", { ...PARKED, place: null }, "queued_has_a_turn"],
  ["running with no owner", { ...RUNNING, owner: null }, "running_has_an_owner"],
  ["waiting with an owner", { ...WAITING, owner: "serve" }, "running_has_an_owner"],
  ["closed with an owner", { ...CLOSED, owner: "serve" }, "running_has_an_owner"],
  ["queued and asked to stop", { ...OWNED, stopRequest: "operator" }, "only_running_is_stopped"],
  ["waiting and asked to stop", { ...WAITING, stopRequest: "operator" }, "only_running_is_stopped"],
  ["closed and asked to stop", { ...CLOSED, stopRequest: "operator" }, "only_running_is_stopped"],
])("a task is refused: %s", (_, row, constraint) => {
  expect(() => db.insert("tasks", row)).toThrow(`CHECK constraint failed: ${constraint}`);
});

test.each([
  ["a change in an unknown state", "changes", { ...CHANGE, review: "liked" }, "review IN"],
  ["a waiting branch that is to be deleted", "changes", { ...CHANGE, goesWith: 1 }, "waiting_is_kept"],
  ["a message from somebody unknown", "messages", { ...MESSAGE, author: "ghost" }, "author IN"],
  ["a message in an unknown state", "messages", { ...MESSAGE, state: "lost" }, "state IN"],
])("%s is refused", (_, table, row, constraint) => {
  expect(() => db.insert(table, row)).toThrow(`CHECK constraint failed: ${constraint}`);
});
