/** The event that a genuine delivery stands for. Its fields can reach argv and a prompt, so each has a narrow shape. */
import { randomUUID } from "node:crypto";
import type { Json } from "../../agents/adapter.ts";
import { parseObject, text } from "../../agents/json.ts";
import { FORGE_SHAPES, type Scheme, type Webhook } from "../../config/webhook.ts";
import { type Event, PLAIN_ID } from "../../model/input.ts";
import { sha256 } from "../../platform/native.ts";
import { type Delivery, labelsOf, payloadOf } from "./schemes.ts";

type Forge = NonNullable<Event["forge"]>;
type Claims = Record<Exclude<keyof Forge, "name">, unknown>;

const CLAIMS: Partial<Record<Scheme, (body: Json) => Claims>> = {
  github: claimsOfGitHub,
  gitea: claimsOfGitHub,
  gitlab: claimsOfGitLab,
};

export interface Arrival {
  event: Event;
  payload: Buffer;
  /** What the sender calls the event. It has no fixed shape, so it is only shown. */
  name: string;
  /** Whether the sender gave the id, and so may give it again. */
  hasOwnId: boolean;
  /** For a forge that signs the body and not the id, so that whoever has seen a delivery could send it under another. */
  bodySha256: string | null;
  /** Whether `events` lets it fire. */
  isWanted: boolean;
}

export function arrivalOf(delivery: Delivery, webhook: Webhook, receivedAt: number): Arrival {
  const labels = labelsOf(delivery, webhook);
  const claimsOf = CLAIMS[webhook.verify];
  const payload = payloadOf(delivery, webhook);
  const object = (): Json => parseObject(payload.toString()) ?? {};
  const isNamedInBody = webhook.verify === "standard-webhooks" && webhook.eventHeader === null;
  const name = isNamedInBody ? text(object().type) : labels.name;
  const id = labels.id === undefined ? randomUUID() : PLAIN_ID.test(labels.id) ? labels.id : sha256(labels.id);
  const event: Event = { kind: "webhook", source: `webhook.${webhook.name}`, id, receivedAt };
  if (claimsOf) event.forge = wellShaped({ name, ...claimsOf(object()) });
  const isListed = webhook.events?.some((each) => each === name || labels.aliases.includes(each));
  // GitHub sends a ping when a webhook is added, whatever events it is for.
  const isWanted = isListed ?? !(webhook.verify === "github" && name === "ping");
  const bodySha256 = webhook.verify === "github" || webhook.verify === "gitea" ? sha256(payload) : null;
  return { event, payload, name: name ?? "", hasOwnId: labels.id !== undefined, bodySha256, isWanted };
}

/** Enough to find the event in the sender's log. */
export function titleOf({ event: { forge, id }, hasOwnId }: Arrival): string {
  const { name, action, repo, number, sha } = forge ?? {};
  const words = [name, action, repo, number && `#${number}`, sha?.slice(0, 8), hasOwnId && `(${id})`];
  return words.filter(Boolean).join(" ") || "an event with no name";
}

const hasShape = (field: keyof Forge, value: unknown): boolean =>
  typeof value === (field === "number" ? "number" : "string") && FORGE_SHAPES[field].test(String(value));

function wellShaped(claims: Record<keyof Forge, unknown>): Forge {
  const fields = Object.entries(claims).filter(([field, value]) => hasShape(field as keyof Forge, value));
  return Object.fromEntries(fields.map(([field, value]) => [field, String(value)]));
}

/** Some things, such as a check suite, have no page of their own. */
const firstUrl = (...urls: unknown[]): unknown => urls.find((url) => hasShape("url", url));

function claimsOfGitHub(body: Json): Claims {
  const subject = body.pull_request ?? body.issue ?? body.discussion;
  const build = body.workflow_run ?? body.workflow_job ?? body.check_run ?? body.check_suite;
  return {
    action: body.action,
    repo: body.repository?.full_name,
    number: subject?.number,
    sha: subject?.head?.sha ?? build?.head_sha ?? body.after ?? body.sha,
    url: firstUrl(subject?.html_url, build?.html_url, body.repository?.html_url),
  };
}

function claimsOfGitLab(body: Json): Claims {
  const own = body.object_attributes;
  // A pipeline has an iid too.
  const isSubject = ["issue", "merge_request", "work_item"].includes(text(body.object_kind));
  const subject = isSubject ? own : (body.merge_request ?? body.issue);
  return {
    action: own?.action,
    repo: body.project?.path_with_namespace,
    number: subject?.iid,
    sha: own?.sha ?? subject?.last_commit?.id ?? body.checkout_sha ?? body.sha,
    url: firstUrl(own?.url, body.project?.web_url, body.repository?.homepage),
  };
}
