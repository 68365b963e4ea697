/** What `quota_reserve` keeps back, on the real queue. */
import { expect, test } from "bun:test";
import { claude } from "../../src/agents/claude.ts";
import { codex } from "../../src/agents/codex.ts";
import { waitsFor } from "../../src/queue/blocked.ts";
import { resume } from "../../src/queue/commands.ts";
import { freeAt } from "../../src/queue/holds.ts";
import { nextReset, noteQuota, reserveBlock } from "../../src/queue/quota.ts";
import { submit } from "../../src/queue/submit.ts";
import { failure } from "../../src/run/verdict.ts";
import { DAY, HOUR } from "../../src/text/duration.ts";
import { localWeekTime } from "../../src/text/time.ts";
import { loader } from "../support/config.ts";
import { Queue } from "../support/queue.ts";
import { harnesses } from "../support/toml.ts";

const { load, box } = loader();
const JOB = { harness: "claude-code", prompt: "go", unset_env: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"] };
const RESET = Date.UTC(2026, 0, 5, 9);

function open(keys, budget = "", others = {}) {
  const queue = new Queue(load(`[budget]\n${budget}\n${harnesses({ job: { ...JOB, ...keys }, ...others })}`));
  const one = (work, name = "job") => queue.each(name, 1, work)[0];
  const read = (usedPercent, more = {}) => {
    const window = { name: "week", usedPercent, resetsAt: RESET, readAt: queue.now, ...more };
    one((tx, harness) => noteQuota(tx, harness, harness.agent, [window]));
  };
  return { queue, one, read, isBlocked: (name) => one(reserveBlock, name) !== null };
}

test.each([
  [undefined, "", 0, 99, false],
  [30, "", 0, 70, false],
  [30, "", 0, 70.5, true],
  [undefined, "quota_reserve = 30", 0, 71, true],
  [0, "quota_reserve = 30", 20, 100, false],
  [undefined, "", 20, 85, true],
  [undefined, "quota_reserve = 0", 20, 85, false],
  [10, "", 20, 85, false],
])("a reserve of %p, [budget] %p and a default of %p, at %p used, blocks: %p", (own, budget, usual, used, blocks) => {
  const { queue, read, isBlocked } = open({ quota_reserve: own }, budget);
  queue.catalog.oneShot("job").defaultReserve = usual;
  expect(isBlocked()).toBe(false);
  read(used);
  expect(isBlocked()).toBe(blocks);
});

test("an event waits, says until when, and starts at the reset, while a run by hand and its retry go", () => {
  const { queue, one, read } = open({ quota_reserve: 20, retries: 1, retry_delay: "0" });
  read(85);
  queue.events("job", 1);

  expect(queue.start()).toEqual([]);
  const why = `claude's week is 85% used, until ${localWeekTime(RESET)}`;
  expect(queue.store.runs.get(1).message).toBe(`waiting: ${why}`);
  expect(queue.view("job")).toMatchObject({ state: "held", held_by_reserve: why, next_run: "2026-01-05T09:00:00Z" });
  expect(one(nextReset)).toBe(RESET);

  queue.triggers("job", 1);
  expect(queue.start()).toEqual([2]);
  queue.end(2, failure("exit", "it failed"));
  expect(queue.start()).toEqual([3]);
  queue.end(3);
  queue.now = RESET - 1;
  expect(queue.start()).toEqual([]);
  queue.now = RESET;
  expect(queue.start()).toEqual([1]);
});

test("a slot is skipped, and resume forgets the reading", () => {
  const { queue, one, read } = open({ quota_reserve: 20, schedule: "@daily" });
  read(85);

  expect(one((tx, job) => submit(tx, job, { trigger: "schedule" }))).toMatchObject({
    outcome: "skipped",
    reason: "held",
  });
  expect(queue.start()).toEqual([]);
  expect(one(resume)).toBe("hold");
  expect(queue.start()).toEqual([2]);
});

test("a fallback with quota left takes the task, and a logged-out one leaves it waiting for the reset", () => {
  const { queue, one, read } = open({ quota_reserve: 20, fallback: { harness: "codex" } });
  const { agent, fallbacks } = queue.catalog.oneShot("job");
  const freeTimes = (id) =>
    one((tx, job) => [agent, ...fallbacks].map((each) => freeAt(job, each, waitsFor(tx, job, tx.store.runs.get(id)))));
  read(85);
  queue.events("job", 1);

  expect(queue.start()).toEqual([1]);
  expect(freeTimes(1)).toEqual([RESET, 0]);
  queue.end(1, { ...failure("needs_login", "logged out"), outsideFault: true, loggedIn: [agent] });
  expect(queue.store.tasks.get(1).state).toEqual({ is: "queued", why: "limit", notBefore: RESET });
  queue.triggers("job", 1);
  expect(freeTimes(3)).toEqual([0, 0]);
});

test("a reading is shared by its account, and by no job that has an API key", () => {
  const group = { ...JOB, quota_group: "mine" };
  const env_file = box.write("key.env", "ANTHROPIC_API_KEY=dummy", 0o600);
  const { read, isBlocked } = open(group, "quota_reserve = 20", {
    twin: { ...group, env: { A: "1" } },
    declared: { ...group, env: { ANTHROPIC_API_KEY: "dummy" } },
    filed: { ...group, env_file },
    stranger: JOB,
  });
  read(85);

  expect(["twin", "declared", "filed", "stranger"].filter(isBlocked)).toEqual(["twin"]);
});

test("five hours, an odd reset and an older reading block nothing", () => {
  const { queue, read, isBlocked } = open({ quota_reserve: 20 });
  read(99, { name: "five_hours", resetsAt: queue.now + HOUR });
  read(99, { resetsAt: queue.now + 30 * DAY });
  read(99, { resetsAt: queue.now });
  expect(isBlocked()).toBe(false);
  read(10);
  read(99, { readAt: queue.now - HOUR });
  expect(isBlocked()).toBe(false);
});

test("of what the CLIs say, only a whole and likely figure is a reading", () => {
  const ofClaude = (seven_day) =>
    claude.read({ type: "rate_limit_event", rate_limit_info: { unifiedWindows: { seven_day } } }, {});
  const ofCodex = (rate_limits) =>
    codex.readSide({ timestamp: "1970-01-01T00:00:01Z", payload: { type: "token_count", rate_limits } }, {});
  const week = { type: "quota", name: "week", usedPercent: 57, resetsAt: 9000 };
  const primary = { used_percent: 57, window_minutes: 10080, resets_at: 9 };

  expect(ofClaude({ utilization: 0.57, resetsAt: 9 })).toEqual([week]);
  expect(ofCodex({ primary, secondary: null })).toEqual([{ ...week, readAt: 1000 }]);
  for (const odd of [null, { utilization: 57, resetsAt: 9 }, { utilization: "0.5", resetsAt: 9 }, { utilization: 0.5 }])
    expect(ofClaude(odd)).toEqual([]);
  for (const odd of [null, { primary: { ...primary, window_minutes: 60 } }, { primary, limit_id: "codex_other" }])
    expect(ofCodex(odd)).toEqual([]);
});
