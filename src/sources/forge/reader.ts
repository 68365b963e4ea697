/** Reads the state of a forge with few requests: what belongs to an issue or a pull request is read again when that changes. */

import { isPullFor } from "../../changes/pull-request.ts";
import { type Forge, pullNumber } from "../../forge/forge.ts";
import type { Issue, Labelling, Pull, Remark } from "../../forge/state.ts";
import type { Change } from "../../model/change.ts";
import { MINUTE, SECOND } from "../../text/duration.ts";
import { UserError } from "../../text/errors.ts";
import { type ForgeFacts, failedAtEnd, heedsChecks, type TaskFacts } from "./decide.ts";

/** Times on a forge are in whole seconds, so a second change within one leaves the same time. */
const SETTLING = 2 * SECOND;
/** Who is trusted changes with no trace on any issue. */
const LONGEST_KEPT = 10 * MINUTE;

/** The lists with which a poll begins. */
export interface Lists {
  issues: Issue[];
  pulls: Pull[];
}

export class Reader {
  readonly forge: Forge;
  readonly #kept = new Map<string, { updatedAt: number; firstAt: number; readAt: number; value: unknown }>();

  constructor(forge: Forge) {
    this.forge = forge;
  }

  async lists(labels: string[], changes: Change[]): Promise<Lists> {
    for (const [key, { readAt }] of this.#kept) if (performance.now() - readAt > LONGEST_KEPT) this.#kept.delete(key);
    const issues = new Map<number, Issue>();
    for (const label of labels) for (const issue of await this.forge.issuesWith(label)) issues.set(issue.number, issue);
    const oldest = Math.min(...changes.map(({ pullRequest }) => pullNumber(`${pullRequest}`)));
    return { issues: [...issues.values()], pulls: changes.length > 0 ? await this.forge.openPulls(oldest) : [] };
  }

  labelling(issue: Issue, label: string): Promise<(Labelling & { isTrusted: boolean }) | undefined> {
    return this.#unlessUnchanged(`label ${label}`, issue, async () => {
      const last = await this.forge.labelling(issue.number, label);
      return last && { ...last, isTrusted: await this.forge.isTrusted(last.by) };
    });
  }

  async about(facts: TaskFacts, lists: Lists): Promise<ForgeFacts> {
    return { issue: await this.#issue(facts, lists), pull: await this.#pull(facts, lists) };
  }

  async #issue({ task }: TaskFacts, { issues }: Lists): Promise<ForgeFacts["issue"]> {
    const taken = task.input.issue;
    // `rerun` has passed the key, and the issue with it, to another task.
    if (!taken || task.key === null) return undefined;
    // Pages shift while they are read, so only the issue itself can show that it is gone.
    const issue = issues.find(({ id }) => id === taken.id) ?? (await this.forge.issue(taken.number));
    if (issue?.id !== taken.id) return { issue: null, labelling: undefined, remarks: [] };
    const remarks = await this.#remarks(issue, () => this.forge.comments(issue.number));
    return { issue, labelling: await this.labelling(issue, taken.label), remarks };
  }

  async #pull(facts: TaskFacts, { pulls }: Lists): Promise<ForgeFacts["pull"]> {
    const { forge } = this;
    const { change } = facts;
    if (!change?.pullRequest) return undefined;
    const number = pullNumber(change.pullRequest);
    const pull = pulls.find((each) => each.number === number) ?? (await forge.pullAt(change.pullRequest));
    if (!isPullFor(change, pull)) throw new UserError(`${change.pullRequest} is not of ${forge.remote.repository}`);
    const remarks = await this.#remarks(pull, async () =>
      [...(await forge.comments(number)), ...(await forge.adapter.reviews(number))].sort((a, b) => a.at - b.at),
    );
    // A check does not move the time of the last update.
    const checks = heedsChecks(facts, pull) ? await forge.adapter.checks(pull.head) : [];
    const targetChecks = failedAtEnd(checks).length > 0 ? await forge.adapter.checks(pull.target) : [];
    return { pull, remarks, checks, targetChecks };
  }

  #remarks(subject: Issue | Pull, read: () => Promise<Remark[]>): Promise<Remark[]> {
    return this.#unlessUnchanged("remarks", subject, async () => this.forge.trustedAmong(await read()));
  }

  async #unlessUnchanged<T>(what: string, { number, updatedAt }: Issue | Pull, read: () => Promise<T>): Promise<T> {
    const key = `${number} ${what}`;
    const kept = this.#kept.get(key);
    const readAt = performance.now();
    if (kept?.updatedAt === updatedAt && kept.readAt - kept.firstAt > SETTLING) return kept.value as T;
    const value = await read();
    this.#kept.set(key, { updatedAt, firstAt: kept?.updatedAt === updatedAt ? kept.firstAt : readAt, readAt, value });
    return value;
  }
}
