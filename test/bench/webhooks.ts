import { optionalProgram } from "../support/programs.ts";
import { until } from "../support/wait.ts";
import { SECRET, Sender, webhookTable } from "../support/webhooks.ts";
import { harness, withBoxes } from "./fleet.ts";
import { median, report, timeCommands } from "./measure.ts";

const ROUNDS = 51;
const BURST = 1000;
const SENDERS = 8;
/** The size of a small push event. Each differs, or it would be a duplicate. */
const newBody = () =>
  JSON.stringify({ after: crypto.randomUUID(), repository: { full_name: "a/b" }, filler: "x".repeat(8000) });

const clock = () => performance.timeOrigin + performance.now();

/** Sends a signed event over a kept connection, and returns how many ms its answer took. */
async function send(sender, name) {
  const start = clock();
  const { status } = await sender.github(name, newBody(), { keepalive: true });
  if (status !== 202) throw new Error(`${sender.origin}/hooks/${name} answered ${status}`);
  return clock() - start;
}

/** Sends that many from several senders at once, and returns how many were accepted a second. */
async function burst(sender, name, count) {
  const start = clock();
  let left = count;
  const keepSending = async () => {
    while (left-- > 0) await send(sender, name);
  };
  await Promise.all(Array.from({ length: SENDERS }, keepSending));
  return (count / (clock() - start)) * 1000;
}

/** A serve with one webhook, and one harness of the same name, for each script. */
async function startHarness(box, scripts) {
  const sender = new Sender(box);
  const tables = Object.keys(scripts).map(
    (name) => `${webhookTable(name, "github", 'rate_limit = "100000/s"')}
[harness.${name}]\ncommand = ["${scripts[name]}"]\ntriggers = ["webhook.${name}"]\nmax_queued = 20000\n`,
  );
  box.config(sender.server + tables.join(""));
  await sender.serve(box);
  return sender;
}

/** Debian's `webhook`, checking the same signature and giving the same answer. */
async function startReference(box, program, scripts) {
  const sender = new Sender(box);
  const parameter = { source: "header", name: "X-Hub-Signature-256" };
  const hooks = Object.entries(scripts).map(([id, script]) => ({
    id,
    "execute-command": script,
    "response-message": "{}",
    "success-http-response-code": 202,
    "trigger-rule": { match: { type: "payload-hmac-sha256", secret: SECRET, parameter } },
  }));
  const file = box.write("hooks.json", JSON.stringify(hooks));
  box.start(["-hooks", file, "-ip", "127.0.0.1", "-port", `${sender.port}`], { program: [program] });
  await until("webhook listens", () => fetch(sender.origin));
  return sender;
}

export async function webhooks() {
  const program = optionalProgram("webhook");
  if (!program) return;
  await withBoxes([""], async (box) => {
    const scripts = {
      note: box.script("note", `date +%s%N >>${box.path("acts")}`),
      nothing: box.script("nothing", "true"),
    };
    const senders = [await startHarness(box, scripts), await startReference(box, program, scripts)];

    const delays = [[], []];
    for (let round = 0; round < 2 * ROUNDS; round++) {
      const sentAt = clock();
      await send(senders[round % 2], "note");
      // Long enough for the run to be over, so that no look at the file competes with it.
      await Bun.sleep(200);
      const actedAt = await until("the child has acted", () => box.read("acts").split("\n")[round]);
      delays[round % 2].push(Number(actedAt) / 1e6 - sentAt);
    }
    const [ours, theirs] = delays.map(median);
    report("A request to the child's first act", "ms", ours, ["webhook", theirs], "≤ 2×", (ratio) => ratio <= 2);

    // Theirs first: ours is still working off its queue after the last answer.
    const theirRate = await burst(senders[1], "nothing", BURST);
    report("Accepted requests a second", "", await burst(senders[0], "nothing", BURST), ["webhook", theirRate]);
  });
}

/** The events wait behind a run that does not end. */
export const backlog = () =>
  withBoxes(["", ""], async (...boxes) => {
    const senders = [];
    for (const [index, count] of [10_000, 100].entries()) {
      senders.push(await startHarness(boxes[index], { busy: boxes[index].script("busy", "sleep 3000") }));
      await burst(senders[index], "busy", count + 1);
    }

    const lists = timeCommands(boxes.map((box) => harness(box, "list")));
    const admissions = [[], []];
    for (let round = 0; round < 2 * ROUNDS; round++) {
      admissions[round % 2].push(await send(senders[round % 2], "busy"));
      await Bun.sleep(20);
    }

    const [many, few] = admissions.map(median);
    report("Admitting an event, 10,000 waiting", "ms", many, ["100", few], "≤ 2×", (ratio) => ratio <= 2);
    report("`list`, 10,000 events waiting", "ms", lists[0], ["100", lists[1]], "≤ 2×", (ratio) => ratio <= 2);
  });
