import { advice, raise } from "../../alerts/raise.ts";
import type { OneShot } from "../../config/model.ts";
import { LARGEST_PAYLOAD, type Webhook } from "../../config/webhook.ts";
import type { HttpAnswer, HttpRequest } from "../../platform/http-listener.ts";
import { submitEvent } from "../../queue/events.ts";
import type { Transaction } from "../../queue/transaction.ts";
import { cached } from "../../text/cache.ts";
import { MINUTE, SECOND } from "../../text/duration.ts";
import { messageOf } from "../../text/errors.ts";
import { abridge, oneLine } from "../../text/plain.ts";
import type { Filtered, Refusal } from "../../view/source-view.ts";
import type { SourceParts } from "../parts.ts";
import { type Arrival, arrivalOf, titleOf } from "./event.ts";
import { RateLimit } from "./rate-limit.ts";
import { doubtAbout, signsBody } from "./schemes.ts";

const NOT_FOUND: HttpAnswer = { status: 404, json: { error: "not found" } };
/** All that a sender is told. The reason is for the user. */
const ERRORS = {
  401: "not authorized",
  404: "no harness is triggered by this webhook",
  413: "the body is too large",
  429: "too many events; try again later",
  503: "the event cannot be stored; try again later",
};
/** The least time between two reports of one status for a webhook, since anyone can cause some of them. */
const REPORT_EVERY = MINUTE;
const RETRY_AFTER = 30 * SECOND;
/** How many names of filtered events are remembered for each webhook. */
const MOST_FILTERED = 20;

/** It has an `arrival` when the event was genuine. */
type Refused = { status: keyof typeof ERRORS; reason: string; waitMs?: number; arrival?: Arrival };
type Accepted = { runs: number[]; duplicate: boolean };

const cannotStore = (error: unknown): Refused => ({ status: 503, reason: `it cannot be stored: ${messageOf(error)}` });

/** Answers `POST /hooks/NAME`, and nothing else. Each request is judged by the config in force when its body has come. */
export class Receiver {
  /** The last of each webhook. */
  readonly refusals = new Map<string, Refusal>();
  /** By webhook, the events that `events` kept out, the latest first. */
  readonly filtered = new Map<string, Filtered[]>();
  readonly #parts: SourceParts;
  readonly #limits = new Map<string, RateLimit>();
  readonly #reportedAt = new Map<string, number>();

  constructor(parts: SourceParts) {
    this.#parts = parts;
  }

  readonly answer = async (request: HttpRequest): Promise<HttpAnswer> => {
    const webhook = this.#webhook(/^\/hooks\/([^/]+)\/?$/.exec(request.path)?.[1]);
    if (!webhook) return NOT_FOUND;
    if (request.method !== "POST") return { status: 405, headers: { allow: "POST" }, json: { error: "use POST" } };
    const result = await this.#receive(request, webhook).catch(cannotStore);
    // Some senders of this scheme take any other status for a failure.
    if ("runs" in result) return { status: webhook.verify === "hmac-sha256" ? 200 : 202, json: result };

    const { status, waitMs = RETRY_AFTER } = result;
    // GitLab sends nothing twice, and four failures in a row make it disable the hook.
    if (webhook.verify === "gitlab" && result.arrival && (await this.#report(webhook.name, result, 202)))
      return { status: 202, json: { runs: [], duplicate: false, error: ERRORS[status] } };
    void this.#report(webhook.name, result);
    const headers = status >= 429 ? { "retry-after": String(Math.ceil(waitMs / SECOND)) } : undefined;
    return { status, headers, json: { error: ERRORS[status] } };
  };

  #webhook(name: string | undefined): Webhook | undefined {
    return this.#parts.config.settings.webhooks.tables.find((each) => each.name === name && each.enabled);
  }

  async #receive(request: HttpRequest, asked: Webhook): Promise<Accepted | Refused> {
    const { name, maxBodyBytes } = asked;
    const { transactor, wake } = this.#parts;
    // Only the whole of a signed body shows whether its refusal is worth an alert.
    const body = await request.body(signsBody(asked) ? LARGEST_PAYLOAD : maxBodyBytes);
    if (body === "no room") return { status: 503, reason: "too many large bodies are arriving at once" };
    const webhook = this.#webhook(name);
    if (!webhook) return { status: 404, reason: "the webhook has just been turned off" };

    const delivery = { header: request.header, body: body === "too large" ? Buffer.alloc(0) : body };
    const isUnread = body === "too large" && signsBody(webhook);
    const doubt = isUnread ? "its signature was not checked" : doubtAbout(delivery, webhook);
    const arrival = doubt ? undefined : arrivalOf(delivery, webhook, transactor.host.now());
    const isTooLarge = body === "too large" || body.length > maxBodyBytes;
    if (arrival?.isWanted === false && (!isTooLarge || webhook.verify === "gitlab")) return this.#filter(name, arrival);
    if (isTooLarge) return { status: 413, reason: `its body is over max_body (${maxBodyBytes} bytes)`, arrival };
    if (!arrival) return { status: 401, reason: doubt as string };

    const result = await transactor.transactSoon((tx) => this.#store(tx, webhook, arrival)).catch(cannotStore);
    if (!("runs" in result)) return { ...result, arrival };
    if (!result.duplicate) wake();
    return result;
  }

  #filter(webhook: string, arrival: Arrival): Accepted {
    const name = abridge(oneLine(arrival.name), 80);
    const earlier = this.filtered.get(webhook) ?? [];
    const latest = { name, count: (earlier.find((each) => each.name === name)?.count ?? 0) + 1 };
    this.filtered.set(webhook, [latest, ...earlier.filter((each) => each.name !== name)].slice(0, MOST_FILTERED));
    return { runs: [], duplicate: false };
  }

  /** The delivery's id and its runs are stored together, so that no crash can part them. Only a new event uses up the rate. */
  #store(tx: Transaction, webhook: Webhook, { event, payload, hasOwnId, bodySha256 }: Arrival): Accepted | Refused {
    const { name, rateLimit } = webhook;
    const earlier = tx.store.sources.runsOfDelivery(name, event.id, bodySha256);
    if (earlier) return { runs: earlier, duplicate: true };

    const harnesses = this.#parts.config.catalog.harnesses.filter(
      (harness): harness is OneShot => harness.mode === "oneshot" && harness.webhooks.includes(name),
    );
    if (harnesses.length === 0) return { status: 404, reason: `no harness has triggers = ["${event.source}"]` };
    const limit = cached(this.#limits, name, () => new RateLimit());
    const waitMs = limit.waitMs(rateLimit, performance.now());
    if (waitMs > 0) return { status: 429, reason: "it is over rate_limit", waitMs };
    const records = submitEvent(tx, harnesses, event, payload);
    if (records === "full") return { status: 429, reason: "a harness has max_queued events waiting already" };

    const runs = records.map((run) => run.id);
    if (hasOwnId || bodySha256) tx.store.sources.addDelivery(name, event.id, event.receivedAt, runs, bodySha256);
    limit.take(rateLimit, performance.now());
    return { runs, duplicate: false };
  }

  /** `status` is what the sender gets. Resolves to whether a genuine event's loss is on disk, for an alert and the digest. */
  async #report(name: string, refused: Refused, status: number = refused.status): Promise<boolean> {
    const { transactor } = this.#parts;
    const { reason, arrival } = refused;
    const isMissed = arrival?.isWanted === true && [202, 413, 429].includes(status);
    this.refusals.set(name, { at: transactor.host.now(), status, reason });
    const topic = `${name} ${status} ${isMissed}`;
    const isDue = performance.now() - (this.#reportedAt.get(topic) ?? -Infinity) >= REPORT_EVERY;
    if (isDue) this.#reportedAt.set(topic, performance.now());

    // The sender's own log shows a refusal, but not what was acknowledged.
    const event = arrival && status === 202 ? titleOf(arrival) : "";
    const fate = event ? `acknowledged ${event}, and did not run it` : `refused a request with ${status}`;
    const summary = `webhook.${name} ${fate}: ${reason}`;
    const facts = { harness: null, reason: `webhook.${name}`, summary, next: advice(event ? "digest" : "triggers") };
    const note = (tx: Transaction): boolean => {
      tx.store.sources.addRefusal(name, status, reason, event, tx.now);
      if (isDue || event) raise(tx, ["missed", "failed"], facts);
      return true;
    };
    const isNoted = isMissed && (await transactor.transactSoon(note).catch(() => false));
    if (isDue && !isNoted && !event) transactor.emit({ type: "warning", message: summary });
    return isNoted;
  }
}
