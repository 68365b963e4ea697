import { pause, resume, trigger } from "../../src/queue/commands.ts";
import { nextAgent } from "../../src/run/step/fallback.ts";
import { LOST, STOPPED } from "../../src/run/verdict.ts";
import { Scheduler } from "../../src/serve/scheduler.ts";
import { Database } from "../../src/store/database.ts";
import { Store } from "../../src/store/store.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/text/duration.ts";
import { taskViews } from "../../src/view/task-details.ts";
import { listTasks } from "../../src/view/task-view.ts";
import { Transactor } from "../../src/worker/transactor.ts";
import { Worker } from "../../src/worker/worker.ts";
import { Auditor } from "./auditor.ts";
import { Fleet, isDesk } from "./fleet.ts";
import { Ledger } from "./ledger.ts";
import { User } from "./user.ts";

/** The least time that passes between two ticks. It keeps the polling of a queue cheap, and makes serve a little late. */
const STRIDE = 25 * SECOND;

/** A machine with a fake clock and fake agents, on which the real Scheduler, Worker and Store run. */
export class World {
  store = new Store("/simulated/state", Database.inMemory());
  auditor = new Auditor();
  ledger = new Ledger();
  catalog;
  /** How often each disturbance came, each deed of the user's, and each alert. */
  counts = {};
  now;
  #random;
  #fleet;
  #user;
  #serve;
  #serves = 0;
  #latest = 0;
  #breach;
  /** By run. They outlive a serve that is killed, and their time passes only while the machine is awake. */
  #agents = new Map();

  constructor(random, now) {
    this.now = now;
    this.#random = random;
    this.#fleet = new Fleet(random);
    this.#user = new User(random, this);
    this.catalog = this.#fleet.load();
    this.#startServe();
  }

  async playUntil(end) {
    const { between, pick } = this.#random;
    while (this.now < end) {
      await this.#serveFor(between(MINUTE, DAY));
      for (let deeds = between(0, 6); deeds > 0; deeds--) {
        this.#count(this.#user.act() ?? "nothing to do");
        // A stop is carried out before the user's next deed, and other work may be.
        await this.#reap();
        if (this.#random.chance(0.5)) await this.#step(STRIDE);
      }
      await this.#checkTasks();
      // Most of a day is idle, so half of the disturbances wait for an agent to be at work.
      for (const waits = this.#random.chance(0.5); waits && this.#agents.size === 0; ) await this.#step(HOUR);
      const [name, disturb] = pick(Object.entries(this.#disturbances));
      this.#count(name);
      await disturb();
    }
    await this.#catchUp();
    await this.#shutDown();
  }

  /** With every trouble mended, nothing that is owed may stay so. */
  async #catchUp() {
    this.#fleet.loggedOutUntil = 0;
    this.#fleet.cut(null);
    this.#reload();
    for (let days = 0; days < 100 && this.ledger.open("owed").length > 0; days++) await this.#serveFor(DAY);
    await this.#checkTasks();
  }

  async #checkTasks() {
    await this.#reap();
    this.#serve.scheduler.tick();
    this.auditor.pass(this.now);
    if (this.#breach) throw this.#breach;
    this.ledger.check(
      taskViews(listTasks(this.store, undefined, false), this.store, this.catalog, this.now),
      this.store,
    );
  }

  #disturbances = {
    sleep: () => this.#jump(this.#outage()),
    "clock set forward": () => this.#jump(this.#random.between(SECOND, 3 * HOUR)),
    "clock set back": () => {
      // Never so far in all that serve takes the earlier time for a mistake, and runs its slots again.
      this.#latest = Math.max(this.#latest, this.now);
      this.now = Math.max(this.now - this.#random.between(SECOND, 30 * HOUR), this.#latest - 2 * DAY);
    },
    kill: () => this.#restart(),
    reboot: () => {
      for (const agent of this.#agents.values())
        Object.assign(agent, {
          leftMs: 0,
          result: { verdict: LOST, progress: this.#random.pick(["none", "work", undefined]) },
        });
      this.#restart();
    },
    restart: async () => {
      await this.#shutDown();
      this.#restart();
    },
    reload: () => {
      if (this.#random.chance(0.7)) this.#fleet.edit();
      this.#fleet.cut(null);
      this.#reload();
    },
    "desk cut": () => {
      this.#fleet.cut(this.#random.pick(this.ledger.open("owed"))?.harness);
      this.#reload();
    },
    "login expired": () => {
      this.#fleet.loggedOutUntil = this.now + this.#random.between(MINUTE, 8 * HOUR);
    },
    trigger: () => {
      const busy = [...this.#agents.values()].flatMap(({ run }) => this.catalog.get(run.harness) ?? []);
      const harness = busy[0] ?? this.#random.pick(this.catalog.harnesses);
      for (let times = this.#random.pick([1, 1, 4]); times > 0; times--) this.transact((tx) => trigger(tx, harness));
      this.#serve.worker.startDue();
    },
    "pause or resume": () => {
      const harness = this.#random.pick(this.catalog.harnesses.slice(0, 5));
      if (this.auditor.pausedByHand.delete(harness.name)) return this.transact((tx) => resume(tx, harness));
      this.auditor.pausedByHand.add(harness.name);
      this.transact((tx) => pause(tx, harness));
    },
  };

  #reload() {
    this.catalog = this.#fleet.load();
    this.auditor.pass(this.now);
    this.#arm();
  }

  transact(work) {
    return this.#serve.worker.transactor.transact(work);
  }

  #count(name) {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
  }

  #outage() {
    return this.#random.between(SECOND, this.#random.pick([MINUTE, MINUTE, HOUR, 8 * HOUR, 3 * DAY]));
  }

  #jump(ms) {
    this.now += ms;
  }

  #pass(ms) {
    this.now += ms;
    for (const agent of this.#agents.values()) agent.leftMs -= ms;
  }

  #restart() {
    this.#pass(this.#outage());
    this.#startServe();
  }

  #startServe() {
    const owner = `serve ${++this.#serves}`;
    const host = {
      owner,
      now: () => this.now,
      isAbsent: (other) => other !== owner,
      execute: (assignment) => {
        try {
          return this.#execute(assignment);
        } catch (error) {
          // Thrown from here, serve could take the auditor's complaint for a failing store.
          this.#breach ??= error;
          return new Promise(() => {});
        }
      },
      deliver: async ({ event }) => {
        this.#count(`${event} alert`);
      },
    };
    const world = this;
    const definitions = {
      settings: this.catalog.settings,
      get harnesses() {
        return world.catalog.harnesses;
      },
      oneShot: (name) => this.catalog.oneShot(name),
      harnessFor: (run) => this.catalog.harnessFor(run),
    };
    const transactor = new Transactor(this.store, host, definitions, (event) => {
      if (event.type === "error") throw new Error(event.message);
    });
    transactor.deletesFolders = false;
    const worker = new Worker(transactor, { takesLines: true });
    this.#serve = { worker, scheduler: new Scheduler(worker, (name) => !this.catalog.get(name)) };
    this.#arm();
    worker.adopt();
  }

  #arm() {
    this.#serve.scheduler.arm(this.catalog.harnesses, () => false);
    this.auditor.arm(this.catalog.harnesses, this.now);
    this.ledger.woken();
  }

  #execute(assignment) {
    const { run, plan, env, settings, record } = assignment;
    if (!plan) this.#count("adoption");
    else {
      const harness = { ...this.catalog.oneShot(run.harness), ...plan.harness, env };
      record.markBegun();
      const lineUp = [harness.agent, ...harness.fallbacks];
      const agent = lineUp[nextAgent(lineUp, -1, record.isHeld)];
      if (agent !== harness.agent) this.#count("start by a fallback");
      this.auditor.starting({ run, harness, agent, settings }, [...this.#agents.values()], this.now);
      if (isDesk(harness)) this.ledger.starting({ run, harness }, plan, Buffer.from(record.payload() ?? []), this.now);
      const { takesMs, result } = this.#fleet.behaviour(harness, agent, record.allowance(harness, 0), this.now);
      const branch = isDesk(harness) && harness.worktree && (plan.continuation?.branch?.name ?? `harness/${run.id}`);
      this.#agents.set(run.id, { run, harness, lineUp, agent, branch, leftMs: takesMs, result });
    }
    const wasKnown = !!this.catalog.get(run.harness);
    return new Promise((resolve) => Object.assign(this.#agents.get(run.id), { resolve, record, wasKnown }));
  }

  async #serveFor(ms) {
    for (const end = this.now + ms; this.now < end; ) await this.#step(end - this.now);
  }

  /** One tick, and then as long a nap as serve asks for, unless an agent ends first. */
  async #step(longestMs) {
    await this.#reap();
    if (this.#breach) throw this.#breach;
    const wake = this.#serve.scheduler.tick();
    this.auditor.pass(this.now);
    const ends = [...this.#agents.values()].map((agent) => agent.leftMs);
    this.#pass(Math.max(Math.min(wake - this.now, longestMs, ...ends), STRIDE));
  }

  async #reap() {
    this.ledger.pass(this.now);
    for (const [id, agent] of this.#agents) {
      const request = agent.leftMs > 0 && this.store.tasks.get(agent.run.task).stopRequest;
      if (agent.leftMs > 0 && !request) continue;
      const result = request ? { verdict: STOPPED[request], progress: agent.result.progress } : agent.result;
      // Nothing is known any more of the account of a harness that has left the config.
      if (!this.catalog.get(agent.run.harness)) result.verdict = { ...result.verdict, limit: undefined };
      this.auditor.ended(agent, result, this.now);
      if (result.verdict.limit && (await this.#handOver(agent, result.verdict))) continue;
      this.#agents.delete(id);
      await (isDesk(agent.harness) ? this.#endAtDesk(agent, result) : this.#end(agent, result));
    }
  }

  #end({ run, resolve }, result) {
    resolve(result);
    return this.#serve.worker.ended(run.id);
  }

  /** A desk's run leaves an answer and a branch, and its success is an event for those that run after it. */
  async #endAtDesk(agent, result) {
    const { run, branch, wasKnown } = agent;
    const left = branch && result.progress !== "none" && { branch, repository: "/repo", base: "0", tip: `${run.id}` };
    const report = { ...result, findings: { ...result.findings, ...left, promptSha256: "0", answer: `of ${run.id}` } };
    this.ledger.ended(agent, report, wasKnown || !!this.catalog.get(run.harness), this.now);
    const isFollower = ({ after }) => report.verdict.outcome === "success" && after.includes(run.harness);
    for (const { name, maxQueued } of this.catalog.harnesses.filter(isFollower))
      this.ledger.followed(`${name} ${run.id}`, name, maxQueued);
    await this.#end(agent, report);
  }

  /** Whether a fallback has taken the run over. */
  async #handOver(running, verdict) {
    const { run, harness, lineUp, record } = running;
    const isHeld = (agent) => record.isHeld(agent, verdict.limit);
    const agent = lineUp[nextAgent(lineUp, lineUp.indexOf(running.agent), isHeld)];
    if (!agent || this.store.tasks.get(run.task).stopRequest) return false;
    await record.handOver(verdict, running.agent.kind, agent.kind);
    const { takesMs, result } = this.#fleet.behaviour(harness, agent, null, this.now);
    Object.assign(running, { agent, leftMs: takesMs, result });
    this.auditor.takingOver(running, this.now);
    this.#count("fallback");
    return true;
  }

  async #shutDown() {
    const stopped = this.#serve.worker.shutDown();
    await this.#reap();
    await stopped;
  }
}
