/** The inputs that arrive while serve is being killed, the troubles that they meet, and what must have become of them. */
import { expect } from "bun:test";
import { renameSync, rmSync } from "node:fs";
import { streamFixture } from "./sandbox.ts";
import { until } from "./wait.ts";
import { Sender, webhookTable } from "./webhooks.ts";

const AGENT = 'harness = "claude-code"\nprompt = "go"\nsandbox = false\nmax_queued = 10000';

/** A shutdown leaves a task of `hook` for the user, and one of `todo` goes on in its worktree. */
const TABLES = {
  hook: `[harness.hook]\n${AGENT}\ntriggers = ["webhook.ci"]\n`,
  todo: `[harness.todo]\n${AGENT}\nparams = { item = "" }\nworkdir = "~/repo"\nworktree = true\n`,
};

/** Notes its input and its run as it begins its work and as it ends it. */
const WORK = `[ ! -e ~/logged-out ] || { cat '${streamFixture("claude-401")}'; exit 1; }
input=\${HARNESS_PARAM_ITEM:-$(grep -o 'input-[0-9]*' "$HARNESS_EVENT_FILE" | head -n 1)}
echo "$input $HARNESS_RUN_ID began" >>~/work
[ "$HARNESS_NAME" = hook ] || echo "$HARNESS_RUN_ID" >>src/app.txt
sleep 0.2; while [ -e ~/linger ]; do echo "$HARNESS_NAME" >>~/lingering; sleep 0.05; done
echo "$input $HARNESS_RUN_ID ended" >>~/work
cat '${streamFixture("claude-success")}'`;

export const takesInput = ({ harness }) => harness in TABLES;

export class Inputs {
  /** Each input that serve has acknowledged, in order, with its harness and its task. */
  #acknowledged = [];
  #sent = 0;
  #troubles = { logouts: 0, cuts: 0 };
  #box;
  #sender;
  #others;

  /** `others` is the rest of the config. */
  constructor(box, others) {
    this.#box = box;
    this.#sender = new Sender(box);
    this.#others = others + this.#sender.server;
    box.script("work", WORK);
    box.write("work", "");
    this.mend();
  }

  /** The periods have no common factor, so that each trouble meets each other one. */
  makeTrouble(round) {
    if (round % 7 === 1) {
      this.#box.write("logged-out", "");
      this.#troubles.logouts++;
    }
    if (round % 7 === 3) this.#logIn();
    if (round % 5 === 2) this.#configure(Object.keys(TABLES)[this.#troubles.cuts++ % 2]);
    if (round % 5 === 3) this.#configure();
  }

  /** Has the agents keep at their work, so that a shutdown finds them there, or lets them finish. */
  linger(isOn) {
    this.#box.write("lingering", "");
    if (isOn) this.#box.write("linger", "");
    else rmSync(this.#box.path("linger"), { force: true });
  }

  /** A worktree takes longer to make than most serves live. In a round with a trouble, the agent may never begin. */
  async untilAtWork(round) {
    if ([1, 2, 3].includes(round % 7) || [2, 3].includes(round % 5)) return;
    await until("todo is at work", async () => {
      if (this.#box.read("lingering").includes("todo")) return true;
      // A try that was turned away under an earlier serve may only now have begun its backoff.
      await this.#box.run(["resume", "todo"]);
    });
  }

  mend() {
    this.linger(false);
    this.#logIn();
    this.#configure();
  }

  /** Offers an input to each harness. A serve that is not up, or lacks the harness, acknowledges none. */
  async send() {
    const [event, item] = [`input-${this.#sent++}`, `input-${this.#sent++}`];
    const note = (input, harness, task) => task && this.#acknowledged.push({ input, harness, task });
    await Promise.allSettled([
      this.#sender
        .github("ci", JSON.stringify({ event }), { id: event })
        .then(({ json }) => note(event, "hook", json.runs?.[0])),
      this.#box
        .api("POST", "/v1/harnesses/todo/trigger", JSON.stringify({ params: { item } }))
        .then(({ body }) => note(item, "todo", body.id)),
    ]);
  }

  /** Holds the records and `harness tasks` against the agents' own notes, and returns the figures. */
  async audit(records, repo) {
    const notes = [...this.#box.read("work").matchAll(/^(\S*) (\d+) (\w+)$/gm)];
    const noted = (what) =>
      notes.filter((note) => note[3] === what).map(([, input, id]) => ({ input, id: Number(id) }));
    const [began, ended] = [noted("began"), noted("ended")];
    const byId = new Map(records.map((run) => [run.id, run]));
    const byTask = Map.groupBy(records, (run) => run.task);
    const listed = new Map((await this.#box.json(["tasks"])).map((task) => [task.id, task]));
    const figures = { inputs: this.#acknowledged.length, done: 0, listed: 0, dropped: 0, repeated: 0, continued: 0 };

    for (const { input, harness, task } of this.#acknowledged) {
      const runs = byTask.get(task) ?? [];
      const isDone = ended.some((note) => note.input === input && note.id === runs.at(-1)?.id);
      if (isDone && runs.at(-1).outcome === "success") figures.done++;
      else if (listed.get(task)?.waiting_for === "failure") {
        expect(runs.at(-1)).toMatchObject({ outcome: "interrupted", reason: "shutdown" });
        // An agent that is stopped before its first edit leaves no branch, and has been cut short all the same.
        const cutShort = runs.filter((run) => run.reason === "shutdown" && run.prompt_sha256 !== null);
        if (harness !== "hook") expect(cutShort.length, JSON.stringify(runs)).toBeGreaterThan(3);
        figures.listed++;
      } else figures.dropped++;
    }
    // Also of the inputs that got no answer. Work begins again only after a shutdown, and then on the same branch.
    for (const tries of Map.groupBy(began, (note) => note.input).values()) {
      const runs = tries.map(({ id }) => byId.get(id));
      const goesOn = (run, before) =>
        run !== before && run.task === before.task && before.reason === "shutdown" && run.branch !== null;
      for (const [index, run] of runs.slice(1).entries())
        figures[goesOn(run, runs[index]) ? "continued" : "repeated"]++;
      const last = runs.at(-1);
      if (last.harness !== "todo" || last.outcome !== "success") continue;
      expect(listed.get(last.task)).toMatchObject({ waiting_for: "review", branch: last.branch });
      const wrote = repo.git("show", `${last.branch}:src/app.txt`).split("\n").map(Number);
      expect(wrote).toEqual(
        expect.arrayContaining(ended.filter(({ id }) => runs.includes(byId.get(id))).map(({ id }) => id)),
      );
    }
    for (const harness of Object.keys(TABLES)) {
      const order = began.filter(({ id }) => byId.get(id).harness === harness).map(({ id }) => byId.get(id).task);
      expect(order).toEqual(order.toSorted((a, b) => a - b));
    }
    const turnedAway = records.filter((run) => run.reason === "needs_login").length;
    return { ...figures, turnedAway, ...this.#troubles };
  }

  #logIn() {
    rmSync(this.#box.path("logged-out"), { force: true });
  }

  /** Saves the config whole, as an editor does, without the table that is `cut`. */
  #configure(cut) {
    const tables = { ...TABLES, hook: TABLES.hook + webhookTable("ci", "github", 'rate_limit = "1000/s"'), [cut]: "" };
    const draft = this.#box.write(`${this.#box.configPath}.draft`, this.#others + Object.values(tables).join(""));
    renameSync(draft, this.#box.configPath);
  }
}
