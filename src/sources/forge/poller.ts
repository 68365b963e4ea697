/** serve's regular look at the forge of each checkout that has a harness with `pull_request`. */

import { advice, raise } from "../../alerts/raise.ts";
import { checkoutKey } from "../../config/forge.ts";
import type { OneShot, Settings } from "../../config/model.ts";
import { isOutage } from "../../forge/fault.ts";
import { connect, type Forge } from "../../forge/forge.ts";
import { isWanted } from "../../forge/state.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { isFull } from "../../queue/submit.ts";
import type { Transaction } from "../../queue/transaction.ts";
import type { Poll } from "../../store/forges.ts";
import { HOUR, MINUTE } from "../../text/duration.ts";
import { messageOf } from "../../text/errors.ts";
import { summarizeProblems } from "../../view/source-view.ts";
import type { SourceParts } from "../parts.ts";
import { act, issueKey, take } from "./act.ts";
import { decide, type TaskFacts } from "./decide.ts";
import { Reader } from "./reader.ts";

/** How soon a new token or a new URL of the remote is noticed, while the old one still works. */
const SIGN_IN_LASTS = 5 * MINUTE;

/** The harnesses that work in one checkout, and their open tasks. */
interface Work {
  harnesses: OneShot[];
  tasks: Map<number, OneShot>;
}

export class Pollers {
  readonly #parts: SourceParts;
  readonly #pollers = new Map<string, Poller>();
  readonly #closing = new AbortController();
  #lookedAt = -Infinity;

  constructor(parts: SourceParts) {
    this.#parts = parts;
  }

  /** Starts the polls that are due, and returns how long it is until more may be. */
  tick(): number {
    const { config, transactor } = this.#parts;
    const interval = Math.min(...config.settings.forges.map(({ pollMs }) => pollMs));
    const now = Date.now();
    if (now >= this.#lookedAt && now < this.#lookedAt + interval) return this.#lookedAt + interval - now;
    this.#lookedAt = now;
    const all = this.#workByCheckout();
    const before = [...this.#pollers.keys()].join();
    for (const [key, poller] of this.#pollers) if (!all.has(key) && !poller.isBusy) this.#pollers.delete(key);
    for (const [key, work] of all) {
      const poller = this.#pollers.get(key) ?? new Poller(key, this.#parts, this.#closing.signal);
      this.#pollers.set(key, poller);
      poller.startIfDue(work, now, interval);
    }
    const keys = [...this.#pollers.keys()];
    if (keys.join() !== before) transactor.transact(({ store }) => store.forges.forgetPolls(keys));
    return interval;
  }

  /** Has the next tick look at once, since the config may have changed. */
  hurry(): void {
    this.#lookedAt = -Infinity;
  }

  close(): void {
    this.#closing.abort();
  }

  #workByCheckout(): Map<string, Work> {
    const { config, transactor } = this.#parts;
    const all = new Map<string, Work>();
    const workFor = (harness: OneShot | undefined): Work | undefined => {
      if (!harness?.pullRequest || harness.error !== null) return undefined;
      const key = checkoutKey(harness);
      const work: Work = all.get(key) ?? { harnesses: [], tasks: new Map() };
      if (!work.harnesses.some(({ name }) => name === harness.name)) work.harnesses.push(harness);
      all.set(key, work);
      return work;
    };
    for (const harness of config.catalog.harnesses) if (harness.mode === "oneshot") workFor(harness);
    for (const task of transactor.store.tasks.onForges()) {
      const harness = config.catalog.harnessFor(task.run);
      if (harness) workFor(harness)?.tasks.set(task.id, harness);
    }
    return all;
  }
}

class Poller {
  isBusy = false;
  readonly #checkout: string;
  readonly #parts: SourceParts;
  readonly #closing: AbortSignal;
  #session: { reader: Reader; user: string | null; settings: Settings; until: number } | undefined;
  #startedAt = -Infinity;
  #hasWarned = false;

  constructor(checkout: string, parts: SourceParts, closing: AbortSignal) {
    this.#checkout = checkout;
    this.#parts = parts;
    this.#closing = closing;
  }

  startIfDue(work: Work, now: number, shortestMs: number): void {
    const { config, transactor, wake } = this.#parts;
    const pollMs =
      this.#session?.settings === config.settings ? this.#session.reader.forge.remote.settings.pollMs : shortestMs;
    if (this.isBusy || (now >= this.#startedAt && now < this.#startedAt + pollMs)) return;
    [this.isBusy, this.#startedAt] = [true, now];
    this.#poll(work)
      .catch((error): Partial<Poll> => {
        if (this.#session && !isOutage(error)) this.#session.until = 0;
        return { problem: messageOf(error), downUntil: isOutage(error) ? Date.now() + 2 * pollMs + MINUTE : null };
      })
      .then((found) =>
        this.#closing.aborted ? undefined : transactor.transactSoon((tx) => this.#note(tx, work, found)),
      )
      // A store that cannot be written is reported by the tick that meets it.
      .catch(() => {})
      .finally(() => {
        this.isBusy = false;
        wake();
      });
  }

  /** A connection to the same place with the same token is kept, with all that it has cached. */
  async #signIn(harness: OneShot): Promise<Reader> {
    const { settings } = this.#parts.config;
    const old = this.#session;
    if (old?.settings === settings && performance.now() < old.until) return old.reader;
    const forge = await connect(settings.forges, harness);
    const identity = ({ remote, token }: Forge): string => JSON.stringify([remote, token]);
    const reader = old && identity(old.reader.forge) === identity(forge) ? old.reader : new Reader(forge);
    this.#session = { reader, user: null, settings, until: 0 };
    this.#session = { reader, user: await reader.forge.user(), settings, until: performance.now() + SIGN_IN_LASTS };
    return reader;
  }

  async #poll({ harnesses, tasks }: Work): Promise<Partial<Poll>> {
    const { transactor, wake } = this.#parts;
    const reader = await this.#signIn(harnesses[0] as OneShot);
    const { forge } = reader;
    const labels = [...new Set(harnesses.flatMap(({ issues }) => issues ?? []))];
    const problems = await forge.lacks();
    const mayTake = problems.length === 0;
    const unknown = await forge.missingLabels(labels);
    problems.push(...unknown.map((label) => forge.noLabel(label)));
    /** A fault that concerns one issue or task must not hold up the others. */
    const attempt = async (work: () => Promise<unknown>): Promise<void> => {
      this.#closing.throwIfAborted();
      await work().catch(async (error) => {
        // This throws, and so ends the poll, if the whole forge is down.
        if (isOutage(error)) await forge.lacks();
        problems.push(messageOf(error));
      });
    };

    // The tasks are read first, so that the forge is never seen as it was before something that a task has done.
    const open = [...tasks].flatMap(([id, harness]) => this.#factsFor(id, harness, forge) ?? []);
    const changes = open.flatMap(({ change }) => change ?? []);
    const lists = await reader.lists(
      labels.filter((label) => !unknown.includes(label)),
      changes,
    );
    for (const { harness, ...facts } of open)
      await attempt(async () => {
        for (const action of decide(facts, await reader.about(facts, lists))) {
          await act({ forge, transactor, harness }, facts.task, action);
          wake();
        }
      });

    let untaken = 0;
    for (const harness of mayTake ? harnesses : [])
      for (const issue of lists.issues) {
        const { store } = transactor;
        const label = harness.issues;
        if (label === null || !isWanted(issue, label) || store.tasks.openWithKey(issueKey(forge, issue))) continue;
        await attempt(async () => {
          const labelling = await reader.labelling(issue, label);
          if (!labelling?.isTrusted || store.forges.isMarked(labelling.mark)) return;
          if (isFull(store, harness)) return void untaken++;
          await take({ forge, transactor, harness }, issue, labelling);
          wake();
        });
      }
    return {
      untaken,
      polledAt: Date.now(),
      problem: problems.length > 0 ? summarizeProblems([...new Set(problems)]) : null,
    };
  }

  #factsFor(id: number, harness: OneShot, { remote }: Forge): (TaskFacts & { harness: OneShot }) | undefined {
    const { store } = this.#parts.transactor;
    const task = store.tasks.get(id);
    if (!task || task.state.is === "closed") return undefined;
    return {
      harness,
      task,
      runs: store.runs.ofTask(id),
      messages: store.messages.of(id),
      change: store.changes.waitingOf(id).findLast(({ pullRequest }) => pullRequest !== null),
      isMarked: (mark) => store.forges.isMarked(mark),
      now: Date.now(),
      pollMs: remote.settings.pollMs,
    };
  }

  #note(tx: Transaction, { harnesses }: Work, found: Partial<Poll>): void {
    const { store, now } = tx;
    const last = store.forges.lastPoll(this.#checkout);
    const { problem = null, untaken = last?.untaken ?? 0, polledAt = last?.polledAt ?? null } = found;
    const repository = this.#session?.reader.forge.name ?? null;
    const subject = repository ?? `the forge of ${abbreviateHome(harnesses[0]?.workdir ?? "")}`;
    const failingSince = problem === null ? null : (last?.failingSince ?? now);
    let alertedAt = problem === null ? null : (last?.alertedAt ?? null);
    if (problem !== null && !this.#hasWarned) tx.emit({ type: "warning", message: `${subject}: ${problem}` });
    this.#hasWarned = problem !== null;
    if (problem === null && last?.problem) {
      tx.emit({ type: "info", message: `${subject} works again` });
      for (const { name } of harnesses) store.tasks.wake(name, "fault");
    }
    if (failingSince !== null && now - failingSince >= HOUR && alertedAt === null) {
      const summary = `${subject} has been failing for an hour: ${problem}`;
      raise(tx, ["failed"], { harness: null, reason: "forge", summary, next: advice("doctor") }, { isUnique: true });
      alertedAt = now;
    }
    const user = this.#session?.user ?? null;
    store.forges.putPoll({
      checkout: this.#checkout,
      repository,
      user,
      untaken,
      polledAt,
      problem,
      failingSince,
      alertedAt,
      downUntil: found.downUntil ?? null,
    });
  }
}
