/** How each kind of sender proves itself, and where it names its event and its delivery. */
import { createHmac } from "node:crypto";
import { Webhook as StandardWebhook, WebhookVerificationError } from "standardwebhooks";
import type { Scheme, Webhook } from "../../config/webhook.ts";
import { bearerToken, matchesSecret } from "../../platform/http-auth.ts";
import type { HttpRequest } from "../../platform/http-listener.ts";

export interface Delivery extends Pick<HttpRequest, "header"> {
  body: Buffer;
}

interface Rules {
  /** Why the delivery is not the sender's, in words that quote nothing of it. Undefined when it is. */
  doubt(delivery: Delivery, webhook: Webhook): string | undefined;
  eventHeader?: string;
  /** The other names by which `events` may list the event. */
  aliases?(delivery: Delivery): string[];
  /** The first that is there has the id. */
  deliveryHeaders?: string[];
}

const RULES: Record<Scheme, Rules> = {
  bearer: {
    doubt: (delivery, { secret }) => compare("bearer token", bearerToken(delivery), secret),
  },
  github: {
    doubt: (delivery, { secret }) => doubtHmac(delivery, secret, "x-hub-signature-256", "sha256="),
    eventHeader: "x-github-event",
    deliveryHeaders: ["x-github-delivery"],
  },
  gitea: {
    // Unlike GitHub, it signs the JSON and not the form around it.
    doubt: (delivery, webhook) =>
      doubtHmac({ ...delivery, body: payloadOf(delivery, webhook) }, webhook.secret, "x-gitea-signature", ""),
    eventHeader: "x-gitea-event",
    aliases: aliasesOfGitea,
    deliveryHeaders: ["x-gitea-delivery"],
  },
  gitlab: {
    doubt: doubtGitLab,
    eventHeader: "x-gitlab-event",
    // Not X-Gitlab-Event-UUID, which different events share when one caused the other.
    deliveryHeaders: ["webhook-id", "idempotency-key", "x-gitlab-webhook-uuid"],
  },
  "standard-webhooks": { doubt: doubtStandard, deliveryHeaders: ["webhook-id"] },
  "hmac-sha256": {
    doubt: (delivery, { secret, signatureHeader, signaturePrefix }) =>
      doubtHmac(delivery, secret, signatureHeader ?? "", signaturePrefix),
  },
};

/** The others send the secret itself, in a header. */
export const signsBody = ({ verify, secret }: Webhook): boolean =>
  verify === "gitlab" ? secret.startsWith("whsec_") : verify !== "bearer";

/** What a run is given. GitHub and Gitea can be set to send their JSON as the field of a form. */
export function payloadOf({ body }: Delivery, { verify }: Webhook): Buffer {
  const isForm = (verify === "github" || verify === "gitea") && body.toString("latin1", 0, 8) === "payload=";
  return isForm ? Buffer.from(new URLSearchParams(body.toString()).get("payload") ?? "") : body;
}

export const doubtAbout = (delivery: Delivery, webhook: Webhook): string | undefined =>
  RULES[webhook.verify].doubt(delivery, webhook);

/** What the headers say, as the sender wrote it. */
export function labelsOf(delivery: Delivery, webhook: Webhook): { name?: string; aliases: string[]; id?: string } {
  const { eventHeader = webhook.eventHeader, deliveryHeaders = [webhook.deliveryHeader] } = RULES[webhook.verify];
  const first = (names: (string | null)[]): string | undefined =>
    names.flatMap((name) => (name && delivery.header(name)) || [])[0];
  const aliases = RULES[webhook.verify].aliases?.(delivery) ?? [];
  return { name: first([eventHeader]), aliases, id: first(deliveryHeaders) };
}

/** The names in a hook's settings, such as `pull_request_sync`, are finer than those of X-Gitea-Event. */
function aliasesOfGitea({ header }: Delivery): string[] {
  const type = header("x-gitea-event-type");
  // As a type this is any comment on a pull request, but as an event it is a review.
  if (!type || type === "pull_request_comment") return [];
  return /^pull_request_review_(approved|rejected|comment)$/.test(type) ? [type, "pull_request_review"] : [type];
}

/** A hook may have a secret token, which GitLab sends, and a signing token, with which it signs. Either will do. */
function doubtGitLab(delivery: Delivery, webhook: Webhook): string | undefined {
  const doubt = compare("x-gitlab-token header", delivery.header("x-gitlab-token"), webhook.secret);
  return doubt && signsBody(webhook) && delivery.header("webhook-signature") ? doubtStandard(delivery, webhook) : doubt;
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
    return error instanceof WebhookVerificationError ? error.message.toLowerCase() : "the secret is not base64";
  }
}

function compare(what: string, given: string | undefined, expected: string): string | undefined {
  if (!given) return `it has no ${what}`;
  return matchesSecret(given, expected) ? undefined : `its ${what} does not match the secret`;
}
