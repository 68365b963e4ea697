/** An event and its payload as one JSON object: what a run finds in `HARNESS_EVENT_FILE`, and what `--event` replays. */
import { FORGE_SHAPES } from "../config/webhook.ts";
import type { Event } from "../model/input.ts";
import { FileError, MIB, readText, writeAtomically } from "../platform/files.ts";
import { messageOf, UserError } from "../text/errors.ts";
import { didYouMean } from "../text/suggest.ts";
import { rfc3339 } from "../text/time.ts";

const KINDS = ["webhook", "after", "watch", "at"] as const;
const KEYS = ["source", "kind", "id", "received_at", "path", ...Object.keys(FORGE_SHAPES), "payload", "payload_base64"];
const LONGEST_FILE = 256 * MIB;

type Envelope = Record<string, unknown>;

export function writeEventFile(path: string, event: Event, payload: Uint8Array): void {
  const { source, kind, id, receivedAt, forge } = event;
  const envelope = { source, kind, id, received_at: rfc3339(receivedAt), path: event.path, ...forge };
  writeAtomically(path, `${JSON.stringify({ ...envelope, ...encoded(payload) }, null, 2)}\n`);
}

function encoded(payload: Uint8Array): Envelope {
  try {
    return { payload: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(payload) };
  } catch {
    return { payload_base64: Buffer.from(payload).toString("base64") };
  }
}

/** Every key is optional, since people write these by hand. Throws a `UserError` that names the file and the fault. */
export function readEventFile(path: string, now = Date.now()): { event: Event; payload: Uint8Array } {
  try {
    const envelope = parse(readText(path, LONGEST_FILE));
    return { event: eventIn(envelope, now), payload: payloadIn(envelope) };
  } catch (error) {
    throw new UserError(`the event file ${error instanceof FileError ? "" : `${path}: `}${messageOf(error)}`);
  }
}

function parse(text: string): Envelope {
  let envelope: unknown;
  try {
    envelope = JSON.parse(text);
  } catch (error) {
    throw new UserError(`it is not JSON (${messageOf(error)})`);
  }
  const advice = 'What a sender sent goes under "payload".';
  if (typeof envelope !== "object" || envelope === null || Array.isArray(envelope))
    throw new UserError(`it is not a JSON object. ${advice}`);
  const unknown = Object.keys(envelope).find((key) => !KEYS.includes(key));
  if (unknown !== undefined)
    throw new UserError(`${JSON.stringify(unknown)} is not a key of an event. ${didYouMean(unknown, KEYS) ?? advice}`);
  const { payload = "" } = envelope as Envelope;
  return { ...envelope, payload: typeof payload === "string" ? payload : JSON.parse(text, keepDigits).payload };
}

/** A double would round a 64-bit id, so a number is kept as it was written. */
const keepDigits = (_key: string, value: unknown, context?: { source?: string }): unknown =>
  typeof value === "number" && context?.source ? JSON.rawJSON(context.source) : value;

function eventIn(envelope: Envelope, now: number): Event {
  const [source, path, time] = ["source", "path", "received_at"].map((key) => textIn(envelope, key));
  const stated = textIn(envelope, "kind") ?? source?.split(".")[0] ?? (path ? "watch" : "webhook");
  const kind = KINDS.find((known) => known === stated);
  if (!kind)
    throw new UserError(`${JSON.stringify(stated)} is not a kind of event. Set "kind" to one of ${KINDS.join(", ")}.`);
  const receivedAt = time === undefined ? now : /^\d{4}-\d\d-\d\dT/.test(time) ? Date.parse(time) : Number.NaN;
  if (Number.isNaN(receivedAt)) throw new UserError(`"received_at" must be a time such as ${rfc3339(now)}`);
  const forge = forgeFieldsIn(envelope);
  return {
    ...{ kind, source: source ?? kind, id: textIn(envelope, "id") ?? "replay", receivedAt },
    ...(path !== undefined && { path }),
    ...(forge.length > 0 && { forge: Object.fromEntries(forge) }),
  };
}

/** A script may have copied them from a sender, so they are held to the shapes that a webhook's are. */
function forgeFieldsIn(envelope: Envelope): [key: string, value: string][] {
  return Object.entries(FORGE_SHAPES).flatMap(([key, shape]) => {
    const value = textIn(envelope, key);
    if (value === undefined) return [];
    if (shape.test(value)) return [[key, value]];
    throw new UserError(`"${key}" does not have the shape that a forge gives it. Free text goes under "payload".`);
  });
}

function textIn(envelope: Envelope, key: string): string | undefined {
  const value = envelope[key] ?? undefined;
  if (Number.isSafeInteger(value)) return String(value);
  if (value === undefined || (typeof value === "string" && !value.includes("\0"))) return value;
  throw new UserError(`"${key}" must be a string`);
}

/** A string is the payload as it stands. Any other JSON value is a convenient way to write a JSON body. */
function payloadIn(envelope: Envelope): Uint8Array {
  const payload = envelope.payload ?? "";
  const base64 = textIn(envelope, "payload_base64")?.replace(/\s/g, "");
  if (base64 === undefined) return Buffer.from(typeof payload === "string" ? payload : JSON.stringify(payload));
  if (payload !== "") throw new UserError('it has both "payload" and "payload_base64". Keep one.');
  if (/[^\w+/-]/.test(base64.replace(/==?$/, ""))) throw new UserError('"payload_base64" is not base64');
  return Buffer.from(base64, "base64");
}
