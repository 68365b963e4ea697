/** The event that a genuine delivery stands for. Its fields can reach argv and a prompt, so each has a narrow shape. */
import { randomUUID } from "node:crypto";
import type { Json } from "../../agents/adapter.ts";
import { parseObject, text } from "../../agents/json.ts";
import { FORGE_SHAPES, type Scheme, type Webhook } from "../../config/webhook.ts";
import { type Event, PLAIN_ID } from "../../model/input.ts";
import { sha256 } from "../../platform/native.ts";
import { type Delivery, labelsOf } from "./schemes.ts";

type Forge = NonNullable<Event["forge"]>;
type Claims = Record<Exclude<keyof Forge, "name">, unknown>;

const CLAIMS: Partial<Record<Scheme, (body: Json) => Claims>> = {
  github: claimsOfGitHub,
  gitea: claimsOfGitHub,
  gitlab: claimsOfGitLab,
};

export interface Arrival {
  event: Event;
  /** Whether the sender gave the id, and so may give it again. */
  hasOwnId: boolean;
  /** Whether `events` lets it fire. */
  isWanted: boolean;
}

export function arrivalOf(delivery: Delivery, webhook: Webhook, receivedAt: number): Arrival {
  const labels = labelsOf(delivery, webhook);
  const claimsOf = CLAIMS[webhook.verify];
  const isNamedInBody = webhook.verify === "standard-webhooks" && webhook.eventHeader === null;
  const name = isNamedInBody ? objectIn(delivery)?.type : labels.name;
  const id = labels.id === undefined ? randomUUID() : PLAIN_ID.test(labels.id) ? labels.id : sha256(labels.id);
  const event: Event = { kind: "webhook", source: `webhook.${webhook.name}`, id, receivedAt };
  if (claimsOf) event.forge = wellShaped({ name, ...claimsOf(objectIn(delivery) ?? {}) });
  // GitHub sends a ping when a webhook is added, whatever events it is for.
  const isWanted = webhook.events?.some((each) => each === name) ?? !(webhook.verify === "github" && name === "ping");
  return { event, hasOwnId: labels.id !== undefined, isWanted };
}

/** GitHub and Gitea can be set to send their JSON as the field of a form. */
function objectIn({ body }: Delivery): Json | undefined {
  const sent = body.toString();
  return parseObject(sent.startsWith("payload=") ? (new URLSearchParams(sent).get("payload") ?? "") : sent);
}

function wellShaped(claims: Record<keyof Forge, unknown>): Forge {
  const fields = Object.entries(claims).flatMap(([field, value]) => {
    const isOfItsType = typeof value === (field === "number" ? "number" : "string");
    return isOfItsType && FORGE_SHAPES[field as keyof Forge].test(String(value)) ? [[field, String(value)]] : [];
  });
  return Object.fromEntries(fields);
}

function claimsOfGitHub(body: Json): Claims {
  const subject = body.pull_request ?? body.issue ?? body.discussion;
  const build = body.workflow_run ?? body.workflow_job ?? body.check_run ?? body.check_suite;
  return {
    action: body.action,
    repo: body.repository?.full_name,
    number: subject?.number,
    sha: subject?.head?.sha ?? build?.head_sha ?? body.after ?? body.sha,
    url: (subject ?? build ?? body.repository)?.html_url,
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
    url: own?.url ?? body.project?.web_url,
  };
}
