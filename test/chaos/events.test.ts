import { expect, test } from "bun:test";
import { mkdirSync, utimesSync } from "node:fs";
import { seeded } from "../support/random.ts";
import { inSandbox } from "../support/sandbox.ts";
import { storedRuns, storeIntegrity } from "../support/store.ts";
import { until } from "../support/wait.ts";
import { Sender, untilEnded, webhookTable } from "../support/webhooks.ts";

const SEED = Number(process.env.HARNESS_TEST_SEED ?? Date.now() % 1e6);
const KILLS = Number(process.env.HARNESS_TEST_EVENT_KILLS ?? 200);
const WEBHOOKS_A_KILL = 5;
const WEBHOOKS = KILLS * WEBHOOKS_A_KILL;

const SOURCES = {
  first: 'triggers = ["webhook.ci"]',
  second: 'after = "first"',
  third: 'after = "second"',
  files: 'watch = "~/inbox/*"',
};

/** Each run notes its payload in its harness's file, and hands it on. A file's run also touches that file. */
const JOB = `payload=$(cat); echo "$payload" >>~/"$1.notes"; echo "$payload"
[ "$1" != files ] || touch ~/inbox/"$payload"`;

/** Sends one delivery after another, each until it has a 202, as a sender that retries would. */
class Deliveries {
  /** The ids that got a 202, in order, with the runs that the first such answer named. */
  accepted = new Map();
  repeats = 0;
  unanswered = 0;
  #sender;
  #random;

  constructor(sender, random) {
    this.#sender = sender;
    this.#random = random;
  }

  /** Goes on until `count` are accepted, or serve fails to answer. */
  async sendUpTo(count) {
    const { chance, between } = this.#random;
    while (this.accepted.size < count) {
      const isRepeat = this.accepted.size > 0 && chance(0.2);
      const id = `event-${isRepeat ? between(0, this.accepted.size - 1) : this.accepted.size}`;
      const answer = await this.#sender.github("ci", id, { id }).catch(() => void this.unanswered++);
      if (!answer) return;
      expect(answer.status).toBe(202);
      if (isRepeat) {
        expect(answer.json).toEqual({ runs: this.accepted.get(id), duplicate: true });
        this.repeats++;
      } else this.accepted.set(id, answer.json.runs);
    }
  }
}

async function survivesKills(box) {
  const random = seeded(SEED);
  const sender = new Sender(box);
  const deliveries = new Deliveries(sender, seeded(SEED + 1));
  const harnesses = Object.entries(SOURCES).map(
    ([name, source]) => `[harness.${name}]\ncommand = ["job", "${name}"]\n${source}\nmax_queued = 10000\n`,
  );
  box.script("job", JOB);
  box.config(sender.server + webhookTable("ci", "github", 'rate_limit = "1000/s"') + harnesses.join(""));
  mkdirSync(box.path("inbox"));
  const files = [];
  const drop = () => {
    const name = `file-${files.length}`;
    // Files of one instant would fire in the order of their names.
    utimesSync(box.write(`inbox/${name}`, name), 1000 + files.length, 1000 + files.length);
    files.push(name);
  };

  let adoptions = 0;
  for (let round = 0; round < KILLS; round++) {
    const serve = await sender.serve(box);
    if (random.chance(0.5)) drop();
    // Some lives end around the moment when the files have been still for long enough.
    await Bun.sleep(random.chance(0.2) ? random.between(1900, 2200) : random.between(0, 200));
    const sending = deliveries.sendUpTo((round + 1) * WEBHOOKS_A_KILL);
    await Bun.sleep(random.between(0, random.pick([30, 300])));
    serve.kill("SIGKILL");
    const [{ stdout, stderr }] = await Promise.all([serve.done, sending]);
    expect(stderr).toBe("");
    adoptions += stdout.split("adopted run").length - 1;
    drop();
  }

  await sender.serve(box);
  await deliveries.sendUpTo(WEBHOOKS);
  const runs = 3 * WEBHOOKS + files.length;
  await untilEnded(box, runs, 60_000 + KILLS * 2000);
  // By the time that one more file has run, any touch that was going to fire again has done so.
  box.write("inbox/last", "last");
  await until("the last file has run", () => box.read("files.notes").endsWith("last\n"));
  await untilEnded(box, runs + 1);

  const notesOf = (name) => box.read(`${name}.notes`).trimEnd().split("\n");
  expect(deliveries.accepted.size).toBe(WEBHOOKS);
  for (const link of ["first", "second", "third"]) expect(notesOf(link)).toEqual([...deliveries.accepted.keys()]);
  expect(notesOf("files")).toEqual([...files, "last"]);
  const records = storedRuns(box);
  expect([records.length, records.filter((run) => run.outcome !== "success")]).toEqual([runs + 1, []]);
  const firstRuns = records.filter((run) => run.harness === "first");
  expect([...deliveries.accepted.values()]).toEqual(firstRuns.map((run) => [run.id]));
  expect(storeIntegrity(box)).toBe("ok");
  const { repeats, unanswered } = deliveries;
  return { kills: KILLS, webhooks: WEBHOOKS, repeats, unanswered, files: files.length, runs, adoptions };
}

test(
  `through ${KILLS} SIGKILLs of serve, each of ${WEBHOOKS} webhooks, each link of its chain and each file runs once, in order`,
  async () => {
    console.log(`seed ${SEED}`);
    console.log(await inSandbox(survivesKills));
  },
  180_000 + KILLS * 6000,
);
