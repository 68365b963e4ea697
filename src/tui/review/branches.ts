import { acceptRun, rejectRun } from "../../commands/accept-reject.ts";
import { followRetries } from "../../commands/client/follow.ts";
import { withStore } from "../../commands/client/history.ts";
import { replyJob } from "../../commands/reply.ts";
import { listWaiting } from "../../commands/review.ts";
import { startInBackground } from "../../commands/run/background.ts";
import type { Locations } from "../../config/locations.ts";
import type { Run } from "../../model/run.ts";
import { awaitingReview } from "../../queue/lookup.ts";
import type { Store } from "../../store/store.ts";
import { messageOf } from "../../text/errors.ts";
import { type RunView, runView } from "../../view/run-view.ts";
import { type ReviewView, reviewView } from "../../view/task-view.ts";
import { decisionLines, hasOnlyAnswer } from "../../view/wording.ts";
import type { LiveSurvey } from "../live-survey.ts";

export type Status =
  | { kind: "waiting" }
  | { kind: "accepting" | "rejecting" | "sending" }
  | { kind: "replying"; reply: Run }
  | { kind: "refused"; why: string }
  | { kind: "accepted" | "rejected"; lines: string[] };

export interface Branch {
  run: ReviewView;
  /** The local branch that accepting merges it into. */
  target: string | null;
  status: Status;
}

interface Parts {
  locations: Locations;
  live: LiveSurvey;
  app: { beforeExit<T>(work: Promise<T>): Promise<T> };
}

export const needsDecision = ({ status }: Branch): boolean => status.kind === "waiting" || status.kind === "refused";

const isDecided = ({ kind }: Status): boolean => kind === "accepted" || kind === "rejected";

/**
 * The branches that wait, and what the user has done to each since the dashboard was opened. One that has been decided
 * stays, so that what was said about it can be read again. They are listed from the store, so that nothing waits for git.
 */
export class Branches {
  /** Oldest first. */
  all: Branch[] = [];
  /** The repositories that the last look could not reach. */
  unreachable: string[] = [];
  onChange: () => void = () => {};
  readonly #session: Parts;
  readonly #touched = new Map<number, Branch>();

  constructor(session: Parts) {
    this.#session = session;
  }

  get waiting(): number {
    return this.all.filter(({ status }) => !isDecided(status)).length;
  }

  /** How many of those have no branch. */
  get answers(): number {
    return this.all.filter(({ run, status }) => !isDecided(status) && hasOnlyAnswer(run)).length;
  }

  /** Lists the branches again from the store. */
  read(): void {
    const { store } = this.#session.live;
    const runs = store?.runs;
    const waiting = store ? awaitingReview(store) : [];
    const replies = new Map(waiting.length > 0 ? runs?.active().map((run) => [run.replyTo, run]) : []);
    const listed = waiting.map((run): Branch => {
      const reply = replies.get(run.id);
      const own = this.#touched.get(run.id)?.status;
      const status: Status = reply ? { kind: "replying", reply } : own && !isDecided(own) ? own : { kind: "waiting" };
      return { run: reviewView(run, store as Store), target: run.target, status };
    });
    const stays = ({ run, status }: Branch): boolean =>
      status.kind !== "sending" && status.kind !== "refused" && !waiting.some(({ id }) => id === run.id);
    this.all = [...listed, ...[...this.#touched.values()].filter(stays)].sort((a, b) => a.run.id - b.run.id);
    this.onChange();
  }

  /** Asks git whether a waiting branch has been merged or deleted outside Harness. */
  async look(): Promise<void> {
    this.unreachable = (await listWaiting(this.#session.locations)).unreachable;
    this.read();
  }

  /** Resolves with what was done, in lines to show. */
  decide(branch: Branch, kind: "accepted" | "rejected", why?: string): Promise<string[]> {
    const [{ locations }, { id }] = [this.#session, branch.run];
    return this.#attempt(branch, { kind: kind === "accepted" ? "accepting" : "rejecting" }, async () => {
      const lines = decisionLines(
        await (kind === "accepted" ? acceptRun(locations, id) : rejectRun(locations, id, why)),
      );
      this.#set(branch, { kind, lines });
      return lines;
    });
  }

  /** Resolves when the reply's run has ended, whatever its outcome. */
  reply(branch: Branch, message: string): Promise<RunView> {
    return this.#attempt(branch, { kind: "sending" }, async () => {
      const { locations, app } = this.#session;
      const starting = replyJob(locations, branch.run.id, message).then((job) => startInBackground(locations, job));
      const run = await app.beforeExit(starting);
      const ended = runView(await withStore(locations, (store) => followRetries(store, run)));
      if (this.#touched.get(branch.run.id)?.status.kind === "sending") this.#touched.delete(branch.run.id);
      this.read();
      return ended;
    });
  }

  async #attempt<T>(branch: Branch, meanwhile: Status, work: () => Promise<T>): Promise<T> {
    this.#set(branch, meanwhile);
    try {
      return await work();
    } catch (error) {
      this.#set(branch, { kind: "refused", why: messageOf(error) });
      throw error;
    }
  }

  #set(branch: Branch, status: Status): void {
    this.#touched.set(branch.run.id, { ...branch, status });
    this.read();
  }
}
