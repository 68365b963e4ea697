/**
 * A machine on which the binary of commit 9086b8c has work in every form that it knows: ended, live and waiting. Only
 * verbs, the API and the stubs' notes are used, so that any later version can be asked to finish that work.
 */
import { expect } from "bun:test";
import { rmSync, utimesSync } from "node:fs";
import { alerts, end, history, prints, result, starts } from "../night.ts";
import { Repository } from "../repository.ts";
import { passTime } from "../store.ts";
import { until } from "../wait.ts";
import { Sender, webhookTable } from "../webhooks.ts";

/** The last commit whose store is of format 10. */
export const FORMAT_10 = "9086b8c";

/** The modification time of the watched files, in seconds. A file with another time would fire again. */
export const WATCHED_AT = 1_000_000_000;

const COMMAND = 'command = ["work"]';
const AGENT = 'harness = "claude-code"\nprompt = "Do the work."\nsandbox = false';
const LIMITED = 'quota_group = "small"\nquota_backoff = "1h"';
const WORKTREE = 'workdir = "~/repo"\nworktree = true';
const PARAM = 'params = { item = "" }';
const SLOW_RETRY = 'retries = 1\nretry_delay = "1h"';
const CHECK = 'check = ["note", "check"]';

const HARNESSES = {
  accepted: [AGENT, WORKTREE],
  rejected: [AGENT, WORKTREE],
  chat: [AGENT, WORKTREE, PARAM],
  mended: [COMMAND, WORKTREE, 'retries = 1\nretry_delay = "1s"'],
  broken: [COMMAND, WORKTREE, PARAM],
  diary: [`command = ["sh", "-c", 'cd "$HARNESS_MEMORY_DIR"; echo entry >>diary; cat diary']`, "memory = true"],
  daily: [COMMAND, 'schedule = "@every 1d"'],
  collect: ['command = ["sh", "-c", "echo collected $HARNESS_PARAM_ITEM"]', PARAM],
  follower: [COMMAND, 'after = "collect"'],
  paused: [COMMAND, 'after = "collect"'],
  "flaky-follower": [COMMAND, 'after = "collect"', SLOW_RETRY],
  "flaky-plain": [COMMAND, SLOW_RETRY],
  "flaky-param": [COMMAND, PARAM, SLOW_RETRY],
  "held-plain": [AGENT, LIMITED],
  "held-param": [AGENT, LIMITED, PARAM],
  "held-chat": [AGENT, LIMITED, WORKTREE],
  hooked: [COMMAND, 'triggers = ["webhook.ci"]'],
  watcher: [COMMAND, 'watch = "~/inbox/*.txt"'],
  "queued-plain": [COMMAND],
  "queued-param": [COMMAND, PARAM],
  replayed: [COMMAND],
  later: [COMMAND, PARAM],
  "live-plain": [AGENT, CHECK],
  "live-command": [COMMAND, PARAM],
  "live-worktree": [AGENT, WORKTREE, CHECK],
  "live-loop": [AGENT, 'workdir = "~/repo"', CHECK, 'loop.verify = { command = ["verify"] }\nloop.orchestrate = false'],
};
const LIVE = Object.keys(HARNESSES).filter((name) => name.startsWith("live-"));

/** Writes the config and the stubs, and returns the webhook's sender. Each stub notes its harness and input in `begun`. */
export function furnish(box) {
  const sender = new Sender(box);
  // The released Harness knows no `[daemon] sandbox`, so each agent has the key itself.
  box.confinesByDefault = true;
  box.config(
    [
      sender.server,
      // The live runs take every place, so that all else waits.
      `[budget]\nmax_concurrent = ${LIVE.length}`,
      `[notify]\ncommand = ["sh", "-c", '[ ! -e ~/offline ] && cat >>~/alerts']`,
      webhookTable("ci", "github"),
      ...Object.entries(HARNESSES).map(([name, lines]) => [`[harness.${name}]`, ...lines].join("\n")),
    ].join("\n"),
  );
  box.write("inbox/.keep", "");
  box.script("note", "echo $HARNESS_NAME $HARNESS_PARAM_ITEM $* >>~/begun");
  box.script(
    "gate",
    "case $HARNESS_NAME-$HARNESS_TICK in live-loop-1) ;; live-*) echo $$ >>~/started; until [ -e ~/go ]; do sleep 0.05; done; esac",
  );
  box.script("edit", '[ ! -e .git ] || echo "$HARNESS_NAME" >"run-$HARNESS_RUN_ID${HARNESS_TICK:+-$HARNESS_TICK}.txt"');
  box.script(
    "work",
    `note "$(cat)"; edit; gate
case $HARNESS_NAME in
  flaky-* | broken) [ ! -e ~/trouble ] || { echo "no such table" >&2; exit 3; } ;;
  mended) [ -e ~/tried ] || { touch ~/tried; exit 3; } ;;
esac
echo worked`,
  );
  box.stub(
    "claude",
    `note $HARNESS_TICK "$(echo "$*" | cat - "$call.stdin" | grep -o 'Please [a-z]*' | tail -n 1)"
case $HARNESS_NAME in held-*) [ ! -e ~/trouble ] || { ${prints(result("You've hit your limit", { is_error: true }))}; exit 1; }; esac
edit; gate
${prints({ type: "assistant", message: { content: [{ type: "tool_use", name: "Bash", input: { command: "npm test" } }] } })}
${prints(result("All “done”.", { total_cost_usd: 0.25, session_id: "SESSION" }))} | sed "s/SESSION/of-$HARNESS_NAME$HARNESS_TICK/"`,
  );
  box.script(
    "verify",
    `note verify $HARNESS_TICK
if [ $HARNESS_TICK = 2 ]; then ${prints({ verdict: "pass", reason: "it is fixed" })}
else ${prints({ verdict: "fail", reason: "still wrong" })}; fi`,
  );
  return sender;
}

/** Has the old binary take on all the work. Returns its serve, which is at work on the live runs until `go` is written. */
export async function leaveWork(box, sender, program) {
  const old = (...args) => box.json(args.map(String), { program });
  const untilRun = (name, matches) =>
    until(`${name} has the expected run`, async () => (await old("runs", name)).some(matches));
  const eventFile = (payload) => box.write("event.json", JSON.stringify({ payload }));
  new Repository(box);
  box.write("offline", "");

  await old("accept", (await old("run", "accepted")).id);
  await old("reject", (await old("run", "rejected")).id);
  const chat = await old("reply", (await old("run", "chat", "--set", "item=topic")).id, "Please shorten");
  const heldChat = await old("run", "held-chat");
  for (const name of ["mended", "diary"]) await old("run", name);

  box.write("trouble", "");
  await old("run", "broken", "--set", "item=a b=c", "--event", eventFile("what broke it"));
  await old("run", "held-plain");
  await old("run", "held-param", "--set", "item=owed");
  await old("reply", heldChat.id, "Please finish");

  const serve = await sender.serve(box, [], { program });
  for (const name of ["follower", "paused"]) await old("pause", name);
  for (const item of ["one", "two"]) await old("run", "collect", "--set", `item=${item}`);
  await old("trigger", "flaky-plain");
  await old("trigger", "flaky-param", "--set", "item=again");
  for (const name of ["flaky-follower", "flaky-plain", "flaky-param"])
    await untilRun(name, (run) => run.trigger === "retry");
  rmSync(box.path("trouble"));

  for (const name of LIVE) await old("trigger", name, ...(name === "live-command" ? ["--set", "item=live"] : []));
  await until("the live runs are at their gates", () => starts(box).length === LIVE.length);
  expect(await old("trigger", "live-plain")).toMatchObject({ outcome: "skipped" });

  await old("resume", "follower");
  await old("trigger", "queued-plain");
  await old("trigger", "queued-param", "--set", "item=naïve 日本語");
  await old("trigger", "replayed", "--event", eventFile("replayed now"));
  await old("trigger", "replayed", "--event", eventFile("replayed later"), "--at", "in 2h");
  await old("trigger", "later", "--set", "item=tonight", "--at", "in 2h");
  await box.api("POST", `/v1/runs/${chat.id}/reply`, JSON.stringify({ message: "Please rename" }));
  for (const id of ["first", "second"]) await sender.github("ci", `${id} delivery`, { id });
  utimesSync(box.write("inbox/orders.txt", "seven orders"), WATCHED_AT, WATCHED_AT);
  await untilRun("watcher", (run) => run.outcome === "queued");

  box.write("begun", "");
  return serve;
}

/** The runs, oldest first, and the undelivered alerts, as the old binary shows them. */
export const stillToDo = async (box, program) => ({
  runs: (await box.json(["runs", "--limit", "500"], { program })).reverse(),
  undelivered: (await box.json(["digest"], { program })).undelivered_alerts,
});

/** What the stubs are to note, by harness and in order, once the live runs go on and there is room. */
const AT_ONCE = {
  chat: ["topic Please rename"],
  follower: ["collected one", "collected two"],
  hooked: ["first delivery", "second delivery"],
  watcher: ["seven orders"],
  "queued-plain": [""],
  "queued-param": ["naïve 日本語"],
  replayed: ["replayed now"],
  "live-plain": ["check"],
  "live-worktree": ["check"],
  "live-loop": ["check", "verify 2"],
};
const HOURS_LATER = {
  ...AT_ONCE,
  "flaky-follower": ["collected one", "collected two"],
  "flaky-plain": [""],
  "flaky-param": ["again"],
  "held-plain": [""],
  "held-param": ["owed"],
  "held-chat": ["Please finish"],
  replayed: ["replayed now", "replayed later"],
  later: ["tonight"],
};
const RESUMED = { ...HOURS_LATER, paused: ["collected one", "collected two"] };
const LOST = { outcome: "interrupted", reason: "lost" };

function begun(box) {
  const notes = {};
  for (const line of box.read("begun").split("\n").filter(Boolean)) {
    const [name, ...input] = line.split(" ");
    notes[name] = [...(notes[name] ?? []), input.join(" ")];
  }
  return notes;
}

/** Waits until that much has begun and nothing runs, and expects exactly that to have begun. */
async function expectBegun(box, expected) {
  const count = (notes) => Object.values(notes).flat().length;
  await until(
    async () => `the work is done: ${JSON.stringify([begun(box), await history(box)])}`,
    async () => count(begun(box)) >= count(expected) && (await history(box)).every((run) => run.outcome !== "running"),
  );
  expect(begun(box)).toEqual(expected);
}

/**
 * With the current binary's `serve` up and `go` written, expects each piece of work to be done once, with its input, and
 * no sooner than it was due. `left` is from `stillToDo`. `lost` names the harnesses whose live processes were killed.
 */
export async function expectWorkDoneOnce(box, sender, serve, left, lost = []) {
  const leftOf = (name) => left.runs.filter((run) => run.harness === name);
  await expectBegun(box, AT_ONCE);
  const repeat = await sender.github("ci", "first delivery", { id: "first" });
  expect(repeat.json).toEqual({ runs: [leftOf("hooked")[0].id], duplicate: true });

  await end(serve);
  rmSync(box.path("offline"), { force: true });
  passTime(box, "3h");
  const later = await box.serve();
  await expectBegun(box, HOURS_LATER);
  await box.run(["resume", "paused"]);
  await expectBegun(box, RESUMED);
  await until("no alert waits", async () => (await box.json(["digest"])).undelivered_alerts.length === 0);

  // One more serve, and a run through its queue, show that nothing is left to come back.
  await end(later);
  await box.serve();
  expect(await box.json(["trigger", "diary", "--wait"])).toMatchObject({ answer: "entry\nentry" });
  await expectBegun(box, RESUMED);

  // Senders have been told the numbers, so each piece of work keeps its own.
  const runs = await history(box);
  const ending = ({ id, harness, trigger, source, params, attempt, reply_to, outcome, reason, ended_at }) => ({
    ...{ id, harness, trigger, source, params, attempt, reply_to, outcome, reason },
    ...(ended_at === null && (lost.includes(harness) ? LOST : { outcome: "success" })),
  });
  expect(runs).toMatchObject([
    ...left.runs.map(ending),
    { harness: "held-plain", trigger: "release", outcome: "success" },
    { harness: "diary" },
  ]);

  const lastOf = (name) => runs.findLast((run) => run.harness === name && run.started_at);
  const filesOn = async ({ id }) => (await box.json(["diff", `${id}`])).text.match(/(?<=^\+\+\+ b\/).*/gm).sort();
  const filesBy = (...ids) => ids.map((id) => `run-${id}.txt`).sort();
  const loop = lastOf("live-loop");
  expect(lastOf("live-plain")).toMatchObject({ answer: "All “done”.", cost_usd: 0.25 });
  expect(await filesOn(lastOf("live-worktree"))).toEqual(filesBy(lastOf("live-worktree").id));
  expect(loop).toMatchObject({ message: "it is fixed", ticks: 2, cost_usd: 0.5 });
  expect(await filesOn(loop)).toEqual(filesBy(`${loop.id}-1`, `${loop.id}-2`));

  for (const name of ["chat", "held-chat"]) {
    const edits = runs.filter((run) => run.harness === name && run.outcome === "success");
    expect(lastOf(name)).toMatchObject({ branch: edits[0].branch, review: "waiting" });
    expect(await filesOn(lastOf(name))).toEqual(filesBy(...edits.map((run) => run.id)));
    const { argv } = box.calls("claude").findLast(({ env }) => env.HARNESS_NAME === name);
    expect(argv.join(" ")).toMatch(new RegExp(`--resume[ =]of-${name}`));
  }

  expect(left.undelivered).not.toEqual([]);
  for (const { alert } of left.undelivered)
    expect(alerts(box).filter(({ summary }) => summary === alert.summary)).toHaveLength(1);
}
