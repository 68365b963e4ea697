/** What becomes of a task when one of its runs has ended. */
import { expect, test } from "bun:test";
import { next } from "../../src/queue/next.ts";
import { failure, LOST, outsideFault, overCap, STOPPED, SUCCESS, timedOut } from "../../src/run/verdict.ts";
import { DAY, MINUTE, SECOND } from "../../src/text/duration.ts";

const NOW = 1000 * DAY;

/** Unless a row says otherwise, an event's first run has done some work, as an agent in a worktree with no retries. */
function nextAfter(verdict, { task, run, harness, ...facts }) {
  const agent = {
    agent: { kind: "codex" },
    loop: null,
    worktree: {},
    onSuccess: null,
    retries: 0,
    retryDelayMs: MINUTE,
  };
  return next(
    {
      ...{ input: { event: {} }, whenBlocked: "wait", state: { is: "running" }, stopRequest: null },
      ...{ interruptions: 0, faults: 0, run: { attempt: 1, replyTo: null, ...run }, ...task },
    },
    verdict,
    {
      ...{ now: NOW, harness: harness === null ? undefined : { ...agent, ...harness }, progress: "work", before: null },
      ...{ hasWaitingBranch: false, hasNewReply: false, lostLoginRace: false, holdLiftsAt: null, ...facts },
    },
  );
}

const SLOT = { task: { input: {}, whenBlocked: "skip" } };
const UNSTARTED = { task: { state: { is: "queued" } }, progress: "none" };
const NO_WORK = { progress: "none" };
const RETRIES = { harness: { retries: 2 } };
const COMMAND = { agent: { kind: "command" } };
const STOPPING = { task: { stopRequest: "operator" } };

const EXIT = failure("exit", "exit 1");
const LOGIN = outsideFault("needs_login", "logged out");
const LOGIN_BESIDE_HOLD = { ...LOGIN, loggedIn: [{}] };
const LIMIT = { ...failure("usage_limit", "no more"), limit: {} };
const CAP = overCap("used up", "today");
const skipped = (reason) => ({ outcome: "skipped", reason, message: null });

const closed = (as) => ({ is: "closed", as });
const queued = (why, inMs) => ({ is: "queued", why, notBefore: inMs ? NOW + inMs : 0 });
const REVIEW = { is: "waiting", for: "review" };
const ASKS = failure("needs_human", "which one?");
const ANSWER = { is: "waiting", for: "answer" };
const FAILURE = { is: "waiting", for: "failure" };

// biome-ignore format: it reads as a table
test.each([
  ["a success", SUCCESS, {}, closed("done")],
  ["a success with a branch", SUCCESS, { hasWaitingBranch: true }, REVIEW],
  ["a success just as it is stopped", SUCCESS, STOPPING, closed("done")],
  ["any ending with a new reply", STOPPED.operator, { hasNewReply: true }, queued("message")],

  ["a question of a slot's run", ASKS, { ...SLOT, ...RETRIES }, ANSWER],
  ["a question with a branch", ASKS, { hasWaitingBranch: true }, ANSWER],
  ["a question that has its reply", ASKS, { hasNewReply: true }, queued("message")],
  ["a skipped reply to a question", skipped("budget"), { ...SLOT, before: "asked" }, ANSWER],

  ["a stop", STOPPED.operator, {}, closed("cancelled")],
  ["a stop that leaves a branch", STOPPED.replaced, { hasWaitingBranch: true }, REVIEW],
  ["a failure just as it is stopped", EXIT, { ...STOPPING, ...RETRIES }, closed("cancelled")],
  ["a limit just as it is stopped", LIMIT, STOPPING, closed("cancelled")],
  ["a used-up cap just as it is stopped", skipped("budget"), STOPPING, closed("cancelled")],

  ["a slot's failure", EXIT, SLOT, closed("failed")],
  ["a slot's failure with a branch", EXIT, { ...SLOT, hasWaitingBranch: true }, REVIEW],
  ["an event's failure", EXIT, {}, FAILURE],
  ["an event's failure with a branch", EXIT, { hasWaitingBranch: true }, FAILURE],
  ["the failure of a reply to a slot's run", EXIT, { ...SLOT, run: { replyTo: 1 } }, FAILURE],
  ["a failure with retries left", EXIT, RETRIES, queued("retry", MINUTE)],
  ["a slot's second failure", EXIT, { ...SLOT, ...RETRIES, run: { attempt: 2 } }, queued("retry", 2 * MINUTE)],
  ["the twentieth failure", EXIT, { harness: { retries: 20 }, run: { attempt: 20 } }, queued("retry", DAY)],
  ["the last attempt's failure", EXIT, { ...RETRIES, run: { attempt: 3 } }, FAILURE],
  ["a failure that would not pass", timedOut(MINUTE), RETRIES, FAILURE],
  ["a failure of a harness that is gone", EXIT, { harness: null }, FAILURE],
  ["a slot's failure on a full disk", { ...EXIT, blameless: true }, { ...SLOT, ...RETRIES }, closed("failed")],

  ["a fault before any work", LOGIN, NO_WORK, queued("fault", 15 * SECOND)],
  ["a command's fault before any work", LOGIN, { ...NO_WORK, harness: COMMAND }, queued("fault", 15 * SECOND)],
  ["a fault with retries left", LOGIN, { ...NO_WORK, ...RETRIES, lostLoginRace: true }, queued("fault", 15 * SECOND)],
  ["the third fault in a row", LOGIN, { ...NO_WORK, task: { faults: 2 } }, queued("fault", MINUTE)],
  ["the thousandth fault", LOGIN, { ...NO_WORK, task: { faults: 999 } }, queued("fault", 15 * MINUTE)],
  ["a slot's fault", LOGIN, { ...SLOT, ...NO_WORK, ...RETRIES }, closed("failed")],
  ["a slot's lost race for a login", LOGIN, { ...SLOT, ...RETRIES, lostLoginRace: true }, queued("retry", MINUTE)],

  ["a shutdown", STOPPED.shutdown, { task: { stopRequest: "shutdown" } }, queued("fault")],
  ["a reboot", LOST, {}, queued("fault", 15 * SECOND)],
  ["a fault in mid-work", LOGIN, {}, queued("fault", 15 * SECOND)],
  ["a shared cap", CAP, {}, queued("limit")],
  ["a cap on the one run", overCap("used up"), {}, FAILURE],
  ["the third interruption", STOPPED.shutdown, { task: { interruptions: 2 } }, queued("fault")],
  ["the fourth interruption", STOPPED.shutdown, { task: { interruptions: 3 } }, FAILURE],
  ["a fourth before any work", STOPPED.shutdown, { ...NO_WORK, task: { interruptions: 3 } }, queued("fault")],
  ["a shutdown with no worktree", STOPPED.shutdown, { harness: { worktree: null } }, FAILURE],
  ["a shared cap with no worktree", CAP, { harness: { worktree: null } }, FAILURE],
  ["a command's shutdown", STOPPED.shutdown, { harness: COMMAND }, FAILURE],
  ["the shutdown of a loop of commands", STOPPED.shutdown, { harness: { ...COMMAND, loop: {} } }, queued("fault")],
  ["a shutdown during on_success", STOPPED.shutdown, { progress: "publishing" }, FAILURE],
  ["a reboot at an unknown point", LOST, { progress: undefined }, queued("fault", 15 * SECOND)],
  ["a reboot that may have met on_success", LOST, { progress: undefined, harness: { onSuccess: [] } }, FAILURE],
  ["a reboot of a harness that is gone", LOST, { harness: null }, FAILURE],
  ["Ctrl-C", STOPPED.shutdown, { task: { whenBlocked: "skip" } }, FAILURE],
  ["a slot's shutdown", STOPPED.shutdown, SLOT, closed("failed")],

  ["a limit", LIMIT, RETRIES, queued("limit")],
  ["a slot's limit", LIMIT, SLOT, queued("limit")],
  ["a limit beside a lost login", LIMIT, { holdLiftsAt: NOW + DAY }, queued("limit", DAY)],
  ["a lost login beside a hold", LOGIN_BESIDE_HOLD, { holdLiftsAt: NOW + DAY }, queued("limit", DAY)],

  ["a skip by the precondition", skipped("precondition"), NO_WORK, closed("skipped")],
  ["a full queue", skipped("queue_full"), UNSTARTED, FAILURE],
  ["a cap that is used up at the last moment", skipped("budget"), NO_WORK, queued("limit")],
  ["a slot's used-up cap", skipped("budget"), SLOT, closed("skipped")],
  ["a held slot", skipped("held"), SLOT, closed("skipped")],
  ["a slot's held retry", skipped("held"), { ...SLOT, before: "unfinished" }, queued("limit")],
  ["a slot's paused retry", skipped("paused"), { ...SLOT, before: "unfinished" }, closed("failed")],
  ["a skip of unfinished work", skipped("precondition"), { before: "unfinished" }, FAILURE],
  ["a skipped reply to finished work", skipped("no_input"), { before: "done" }, closed("done")],
  ["a shutdown before its turn", STOPPED.shutdown, UNSTARTED, closed("cancelled")],
])("after %s", (_, verdict, facts, state) => expect(nextAfter(verdict, facts)).toEqual(state));
