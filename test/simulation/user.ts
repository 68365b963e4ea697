import { closeTask, runUnderWay } from "../../src/queue/close.ts";
import { cancel, cancelOne, cancelQueued, restart, resume, trigger } from "../../src/queue/commands.ts";
import { submitEvent } from "../../src/queue/events.ts";
import { Refused, taskOf } from "../../src/queue/lookup.ts";
import { reply, rerun } from "../../src/queue/replies.ts";
import { DAY, SECOND } from "../../src/text/duration.ts";
import { isDesk } from "./fleet.ts";
import { workOf } from "./ledger.ts";

/** Hands out work and deals with what comes back, choosing from the ledger and never from the store. */
export class User {
  #random;
  #world;
  #ledger;
  #inputs = 0;

  constructor(random, world) {
    this.#random = random;
    this.#world = world;
    this.#ledger = world.ledger;
  }

  /** Does one thing, and returns its name. Undefined when there was nothing to do it to. */
  act() {
    const { pick } = this.#random;
    const [name, deed] = pick(Object.entries(this.#deeds));
    const desks = this.#world.catalog.harnesses.filter(isDesk);
    const busy = desks.filter((desk) => this.#ledger.open("owed").some((piece) => piece.harness === desk.name));
    const harness = pick(pick([desks, busy])) ?? pick(desks);
    try {
      return this.#world.transact((tx) => deed(tx, harness)) === false ? undefined : name;
    } catch (error) {
      if (error instanceof Refused) return `refused ${name}`;
      throw error;
    }
  }

  resume(tx, harness) {
    if (resume(tx, harness) === "hold") this.#world.auditor.lifted(harness);
    this.#ledger.woken(harness.name);
  }

  #deeds = {
    webhooks: (tx, harness) => {
      for (let count = this.#random.pick([1, 2, 7]); count > 0; count--) {
        const event = { kind: "webhook", source: "webhook.ci", id: this.#input(), receivedAt: tx.now };
        const runs = submitEvent(tx, [harness], event, Buffer.from(`of ${event.id}`));
        if (runs !== "full") this.#ledger.acknowledge(`${harness.name} ${event.id}`, harness.name, { line: "events" });
      }
    },
    "triggers with input": (tx, harness) => {
      const items = Array.from({ length: this.#random.pick([1, 3]) }, () => this.#input());
      // The second of each is the same input again, which must not be done twice.
      for (const item of [...items, ...items]) trigger(tx, harness, { params: { item } });
      for (const item of items) this.#ledger.acknowledge(`${harness.name} ${item}`, harness.name, { line: "triggers" });
    },
    "a run for later": (tx, harness) => {
      const [item, at] = [this.#input(), tx.now + this.#random.between(SECOND, 3 * DAY)];
      trigger(tx, harness, { params: { item }, at });
      this.#ledger.acknowledge(`${harness.name} ${item}`, harness.name, { at });
    },
    reply: (tx, harness) => {
      const pieces = [...this.#ledger.pieces.values()].slice(-200).filter((each) => each.harness === harness.name);
      const answered = pieces.filter((each) => each.worked !== null);
      const piece = this.#random.pick([answered.at(-1), this.#random.pick(answered)]);
      if (!piece || harness.agent.kind === "command") return false;
      const text = this.#input();
      reply(tx, harness, piece.worked, text);
      this.#ledger.replied(piece, text);
    },
    reruns: (tx) => {
      for (const piece of this.#failed()) {
        const harness = this.#world.catalog.oneShot(piece.harness);
        if (!harness || (harness.agent.kind !== "command" && this.#random.chance(0.2))) continue;
        rerun(tx, harness, piece.lastRun);
        if (piece.lastReply !== null) this.#ledger.replied(piece, piece.lastReply);
        else this.#ledger.restarted(piece);
      }
    },
    reject: (tx) => {
      const piece = this.#random.pick(this.#failed());
      if (!piece) return false;
      closeTask(tx, taskOf(tx.store, tx.store.runs.get(piece.lastRun)), "rejected");
      this.#ledger.letGo(piece);
    },
    // As `accept` and `reject` record a decision once git has done its part.
    review: (tx) => {
      for (const [branch, { run }] of [...this.#ledger.branches].filter(() => this.#random.chance(0.6))) {
        const change = tx.store.changes.heldBy(run);
        const review = this.#random.pick(["accepted", "rejected"]);
        const later = runUnderWay(tx.store, change.task);
        if (later && (review === "accepted" || later.outcome === "running")) continue;
        tx.store.changes.decide(change.id, { review }, { deletesBranch: true });
        closeTask(tx, taskOf(tx.store, change), review);
        this.#ledger.decided(branch);
      }
    },
    stop: (tx, { name }) => {
      const stop = this.#random.pick([
        () => cancel(tx, (run) => run.harness === name),
        () => cancelQueued(tx, (harness) => harness === name),
        () => tx.store.tasks.line(name, 1).flatMap(({ run }) => cancelOne(tx, run.id)),
      ]);
      for (const piece of this.#piecesOf(stop())) this.#ledger.letGo(piece);
    },
    "restart of a run": (tx, harness) => {
      for (const piece of this.#piecesOf(restart(tx, harness))) this.#ledger.restarted(piece);
    },
    resume: (tx, harness) => this.resume(tx, harness),
  };

  #input() {
    return `input-${++this.#inputs}`;
  }

  #failed() {
    return this.#ledger.open("failed").filter((piece) => piece.lastRun !== null);
  }

  #piecesOf(runs) {
    const withInput = runs.filter((run) => run.input !== null || run.replyTo !== null);
    return withInput.map((run) => this.#ledger.pieces.get(workOf(run)));
  }
}
