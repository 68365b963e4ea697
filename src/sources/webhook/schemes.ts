/** How each kind of sender proves itself, and where it names its event and its delivery. */
import { createHmac } from "node:crypto";
import { Webhook as StandardWebhook, WebhookVerificationError } from "standardwebhooks";
import type { Scheme, Webhook } from "../../config/webhook.ts";
import { bearerTokenOf, matchesSecret } from "../../platform/credentials.ts";
import type { HttpRequest } from "../../platform/http-listener.ts";

export interface Delivery extends Pick<HttpRequest, "header"> {
  body: Buffer;
}

interface Rules {
  /** Why the delivery is not the sender's, in words that quote nothing of it. Undefined when it is. */
  doubt(delivery: Delivery, webhook: Webhook): string | undefined;
  eventHeader?: string;
  /** The first that is there has the id. */
  deliveryHeaders?: string[];
}

const RULES: Record<Scheme, Rules> = {
  bearer: {
    doubt: (delivery, { secret }) => compare("bearer token", bearerTokenOf(delivery), secret),
  },
  github: {
    doubt: (delivery, { secret }) => doubtHmac(delivery, secret, "x-hub-signature-256", "sha256="),
    eventHeader: "x-github-event",
    deliveryHeaders: ["x-github-delivery"],
  },
  gitea: {
    doubt: (delivery, { secret }) => doubtHmac(delivery, secret, "x-gitea-signature", ""),
    eventHeader: "x-gitea-event",
    deliveryHeaders: ["x-gitea-delivery"],
  },
  gitlab: {
    doubt: ({ header }, { secret }) => compare("x-gitlab-token header", header("x-gitlab-token"), secret),
    eventHeader: "x-gitlab-event",
    // Not X-Gitlab-Event-UUID, which different events share when one caused the other.
    deliveryHeaders: ["idempotency-key", "x-gitlab-webhook-uuid"],
  },
  "standard-webhooks": { doubt: doubtStandard, deliveryHeaders: ["webhook-id"] },
  "hmac-sha256": {
    doubt: (delivery, { secret, signatureHeader, signaturePrefix }) =>
      doubtHmac(delivery, secret, signatureHeader ?? "", signaturePrefix),
  },
};

/** The others send the secret itself, in a header. */
export const signsBody = (scheme: Scheme): boolean => scheme !== "bearer" && scheme !== "gitlab";

export const doubtAbout = (delivery: Delivery, webhook: Webhook): string | undefined =>
  RULES[webhook.verify].doubt(delivery, webhook);

/** What the headers say, as the sender wrote it. */
export function labelsOf({ header }: Delivery, webhook: Webhook): { name?: string; id?: string } {
  const { eventHeader = webhook.eventHeader, deliveryHeaders = [webhook.deliveryHeader] } = RULES[webhook.verify];
  const first = (names: (string | null)[]): string | undefined =>
    names.flatMap((name) => (name && header(name)) || [])[0];
  return { name: first([eventHeader]), id: first(deliveryHeaders) };
}

function doubtHmac({ header, body }: Delivery, secret: string, name: string, prefix: string): string | undefined {
  const expected = prefix + createHmac("sha256", secret).update(body).digest("hex");
  return compare(`${name} header`, header(name)?.toLowerCase(), expected.toLowerCase());
}

function doubtStandard({ header, body }: Delivery, { secret }: Webhook): string | undefined {
  const headers = ["webhook-id", "webhook-timestamp", "webhook-signature"].map((name) => [name, header(name) ?? ""]);
  try {
    new StandardWebhook(secret).verify(body, Object.fromEntries(headers), { jsonParse: false });
    return undefined;
  } catch (error) {
    if (error instanceof WebhookVerificationError) return error.message.toLowerCase();
    throw error;
  }
}

function compare(what: string, given: string | undefined, expected: string): string | undefined {
  if (!given) return `it has no ${what}`;
  return matchesSecret(given, expected) ? undefined : `its ${what} does not match the secret`;
}
