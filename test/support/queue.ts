import { Catalog } from "../../src/config/catalog.ts";
import { claim, markBegun } from "../../src/queue/claim.ts";
import { trigger } from "../../src/queue/commands.ts";
import { submitEvent } from "../../src/queue/events.ts";
import { settleOwn } from "../../src/queue/settle.ts";
import { SUCCESS } from "../../src/run/verdict.ts";
import { Database } from "../../src/store/database.ts";
import { Store } from "../../src/store/store.ts";
import { harnessViews } from "../../src/view/harness-view.ts";
import { Transactor } from "../../src/worker/transactor.ts";

/** The real queue on an in-memory store, with a clock that the test moves and no process behind a run. */
export class Queue {
  db = Database.inMemory();
  store = new Store("/simulated/state", this.db);
  now = Date.UTC(2026, 0, 1, 12);
  alerts = [];

  constructor(config) {
    this.catalog = new Catalog(config);
    const hear = (event) => event.alert && this.alerts.push(event.alert);
    const transactor = new Transactor(this.store, { owner: "serve", now: () => this.now }, this.catalog, hear);
    transactor.deletesFolders = false;
    this.transact = transactor.transact;
  }

  /** Does `work` to a harness that many times, and returns the results. */
  each(name, count, work) {
    return this.transact((tx) => Array.from({ length: count }, () => work(tx, this.catalog.oneShot(name))));
  }

  events(name, count) {
    const event = () => ({ kind: "webhook", source: "webhook.ci", id: crypto.randomUUID(), receivedAt: this.now });
    this.each(name, count, (tx, harness) => submitEvent(tx, [harness], event(), Buffer.from("{}")));
  }

  triggers(name, count, order) {
    return this.each(name, count, (tx, harness) => trigger(tx, harness, order)).map((run) => run.outcome);
  }

  /** The ids of the runs that start now. */
  start() {
    const facts = { isLive: () => true, takesLines: true };
    const runs = this.transact((tx) => claim(tx, facts)).map(({ run }) => run);
    for (const run of runs) this.transact((tx) => markBegun(tx, run));
    return runs.map((run) => run.id);
  }

  end(id, verdict = SUCCESS, findings = {}, progress = undefined) {
    this.now++;
    const harness = this.catalog.harnessFor(this.store.runs.get(id));
    this.transact((tx) => settleOwn(tx, harness, id, { verdict, findings, progress }));
  }

  view(name) {
    return harnessViews([this.catalog.get(name)], {
      store: this.store,
      settings: this.catalog.settings,
      now: this.now,
    })[0];
  }

  stopping() {
    return this.store.tasks.owned().flatMap((task) => (task.stopRequest ? task.run.id : []));
  }
}
