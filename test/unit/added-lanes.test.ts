/** What holds up an added task, and whether the machine stays awake for it, on the real queue. */
import { expect, test } from "bun:test";
import { keysForTask } from "../../src/config/read/tasks.ts";
import { addTasks, harnessNamed, startsBy } from "../../src/queue/backlog.ts";
import { resume } from "../../src/queue/commands.ts";
import { noteQuota } from "../../src/queue/quota.ts";
import { failure } from "../../src/run/verdict.ts";
import { DAY, HOUR } from "../../src/text/duration.ts";
import { taskViews } from "../../src/view/task-details.ts";
import { loader } from "../support/config.ts";
import { Queue } from "../support/queue.ts";

const { load, box } = loader();
const CLAUDE = { harness: "claude-code" };
const CODEX = { harness: "codex" };
const LOGGED_OUT = { ...failure("needs_login", "log in"), outsideFault: true };

/** A backlog with a task for each of these sets of keys. */
function open(...tables) {
  const queue = new Queue(load(""));
  const { catalog, store } = queue;
  const [first] = tables.map((table, at) => {
    const keys = keysForTask(box.home, {}, table, {});
    const settings = { repository: "/repo", branch: "main", file: catalog.main.path, keys, guessed: [] };
    const input = JSON.stringify({ added: { ...settings, text: "x" } });
    const harness = catalog.harnessFor({ harness: "repo/tasks", input });
    queue.transact((tx) => addTasks(tx, { texts: [`Task ${at}`], settings, harness }));
    return harness;
  });
  const reasons = () => taskViews(store.tasks.inState("queued"), store, catalog, queue.now).map(({ why }) => why);
  const isSoon = (hours) => queue.transact((tx) => startsBy(catalog, tx, queue.now + hours * HOUR));
  return { queue, first, reasons, isSoon };
}

test("tasks with different settings run one at a time, in order of arrival", () => {
  const { queue } = open(CODEX, CLAUDE, CODEX);
  for (const id of [1, 2, 3]) {
    expect(queue.start()).toEqual([id]);
    queue.end(id);
  }
});

test("a task for another agent passes those that a reserve keeps back, and resume frees both", () => {
  const { queue, first, reasons, isSoon } = open(CLAUDE, CLAUDE, CODEX, CODEX);
  const week = { name: "week", usedPercent: 85, resetsAt: queue.now + 2 * DAY, readAt: queue.now };
  queue.transact((tx) => noteQuota(tx, first, first.agent, [week]));

  expect([isSoon(12), queue.start()]).toEqual([true, [3]]);
  const reserved = expect.stringMatching(/^claude's week is 85% used/);
  expect(reasons()).toEqual([reserved, reserved, "run 3 is under way"]);
  queue.end(3);

  expect(queue.transact((tx) => resume(tx, harnessNamed(queue.catalog, queue.store, "repo/tasks")))).toBe("hold");
  expect(queue.start()).toEqual([1]);
});

test("a usage limit or a lost login holds up only the tasks with the same settings", () => {
  const limit = (agent) => ({ ...failure("usage_limit", "used up"), limit: { agent } });
  for (const verdict of [limit, () => LOGGED_OUT]) {
    const { queue, first } = open(CLAUDE, CLAUDE, CODEX);
    queue.end(queue.start()[0], verdict(first.agent), {}, "none");

    expect(queue.start()).toEqual([3]);
    queue.end(3);
    expect(queue.start()).toEqual([]);
  }
});

test("the machine stays awake for hours that open in time, even if they have closed again by then", () => {
  const { isSoon } = open({ ...CLAUDE, operating_hours: "TZ=UTC 18:00-19:00" });
  expect([5, 6.5, 12].map(isSoon)).toEqual([false, true, true]);
});

test("the machine does not stay awake for a task that waits for a fault to be mended, nor for those behind it", () => {
  const { queue, isSoon } = open(CLAUDE, CLAUDE);
  expect(isSoon(12)).toBe(true);
  queue.end(queue.start()[0], LOGGED_OUT, {}, "none");
  expect(isSoon(12)).toBe(false);
});
