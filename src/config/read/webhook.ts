import { FileError, MIB, readText } from "../../platform/files.ts";
import { didYouMean } from "../../text/suggest.ts";
import type { Table } from "../document.ts";
import { type Fields, readFields, type TableContext } from "../fields.ts";
import type { Place, Report } from "../problem.ts";
import {
  FORGES,
  isLoopback,
  LARGEST_PAYLOAD,
  type LISTENER_KEYS,
  SCHEMES,
  type Scheme,
  WEBHOOK_KEYS,
  type Webhook,
  type Webhooks,
} from "../webhook.ts";
import { FileChecks, reportingFaults } from "./file-checks.ts";

type ListenerFields = Fields<typeof LISTENER_KEYS>;
type WebhookFields = Fields<typeof WEBHOOK_KEYS>;

/** A webhook's name stands unescaped in its URL. */
const NAME = /^\w[\w.-]{0,99}$/;
const BASE64_SECRET = /^(whsec_)?([A-Za-z\d+/]{4})*([A-Za-z\d+/]{4}|[A-Za-z\d+/]{3}=|[A-Za-z\d+/]{2}==)$/;
const NO_ACTORS = "Remove trusted_actors, and check the sender in a precondition, which gets the body on stdin.";

/** The keys that only some schemes read. The others fix those headers themselves. */
const READ_ONLY_BY: Record<`${"signature" | "event" | "delivery"}_header` | "signature_prefix", Scheme[]> = {
  signature_header: ["hmac-sha256"],
  signature_prefix: ["hmac-sha256"],
  event_header: ["hmac-sha256", "bearer", "standard-webhooks"],
  delivery_header: ["hmac-sha256", "bearer"],
};

/** `tables` is `[webhook]`, and `server` is `[server]` as read. A table with an error is there, and takes no request. */
export function readWebhooks(tables: Table | undefined, server: ListenerFields, context: TableContext): Webhooks {
  const { report } = context;
  const { webhook_listen: listen = null, webhook_tls_cert_file: cert, webhook_tls_key_file: key } = server.values;
  const secretFiles = key ? [key] : [];
  const webhooks = [...(tables ?? [])].flatMap(([name, { value, keyPlace: place }]) => {
    if (!(value instanceof Map)) {
      report.error({ ...place, excerpt: null }, "this webhook has no name", "Put its keys under [webhook.NAME].");
      return [];
    }
    const known = new Map([...value].filter(([key]) => key !== "trusted_actors"));
    const fields = readFields(WEBHOOK_KEYS, known, { ...context, place });
    // Ignoring `trusted_actors` would let in the senders that it was written to keep out.
    const actors = value.get("trusted_actors");
    if (actors) report.error(actors.keyPlace, `webhook "${name}" cannot check who caused an event`, NO_ACTORS);
    if (!NAME.test(name))
      report.error(
        place,
        `"${name}" is not a usable webhook name`,
        "Use letters, digits, dots, dashes and underscores.",
      );
    if (!server.has("webhook_listen") && fields.values.enabled)
      report.warning(place, `nothing listens for webhook "${name}"`, 'Set [server] webhook_listen = "127.0.0.1:8484".');
    secretFiles.push(...(fields.values.env_file ?? []));
    const webhook = readWebhook(name, fields, report);
    return { ...webhook, enabled: webhook.enabled && !actors };
  });
  const files = cert ? [cert, ...secretFiles] : secretFiles;
  const tls = readTls(server, report);
  // A certificate that cannot be read turns the listener off, or webhooks would arrive unencrypted.
  return { listen: (cert || key) && !tls ? null : listen, tls, tables: webhooks, files, secretFiles };
}

/** Reports each of a harness's webhooks that the main config does not declare. */
export function checkWebhookNames(names: string[], { tables }: Webhooks, place: Place, report: Report): void {
  const declared = tables.map((webhook) => webhook.name);
  for (const name of names.filter((each) => !declared.includes(each))) {
    const remedy = didYouMean(name, declared) ?? `Declare [webhook.${name}] in the main config.`;
    report.error(place, `there is no webhook "${name}"`, remedy);
  }
}

function readWebhook(name: string, fields: WebhookFields, report: Report): Webhook {
  const { values, has, at } = fields;
  const { verify } = values;
  if (!has("verify"))
    report.error(at("verify"), `webhook "${name}" needs verify`, `Set it to one of ${SCHEMES.join(", ")}.`);
  if (verify) checkHeaders(verify, fields, report);
  checkEvents(fields, report);
  const secret = values.enabled ? readSecret(name, fields, report) : undefined;
  return {
    name,
    description: values.description ?? null,
    enabled: verify !== undefined && secret !== undefined,
    verify: verify ?? "bearer",
    secret: secret ?? "",
    events: values.events ?? null,
    maxBodyBytes: values.max_body ?? (verify && FORGES[verify] ? LARGEST_PAYLOAD : MIB),
    rateLimit: values.rate_limit,
    signatureHeader: values.signature_header ?? null,
    signaturePrefix: values.signature_prefix ?? "",
    eventHeader: values.event_header ?? null,
    deliveryHeader: values.delivery_header ?? null,
  };
}

/** The sender of an event that is not listed gets a 202, so nothing would show the mistake later. */
function checkEvents({ values: { verify, events }, at }: WebhookFields, report: Report): void {
  if (events?.length === 0)
    report.warning(at("events"), "with no events, it fires nothing", "List some, or remove events.");
  const forge = verify && FORGES[verify];
  if (!forge) return;
  const remedy = `Write the name as its header has it, such as "${forge.example}". To choose by action, use precondition.`;
  for (const name of events ?? [])
    if (!forge.eventName.test(name)) report.warning(at("events"), `${verify} sends no event "${name}"`, remedy);
}

function checkHeaders(verify: Scheme, { values, has, at }: WebhookFields, report: Report): void {
  for (const [key, schemes] of Object.entries(READ_ONLY_BY) as [keyof typeof READ_ONLY_BY, Scheme[]][]) {
    if (has(key) && !schemes.includes(verify))
      report.error(at(key), `${key} does not apply to verify = "${verify}"`, 'Remove it, or use "hmac-sha256".');
  }
  if (verify === "hmac-sha256" && !has("signature_header"))
    report.error(at("verify"), "hmac-sha256 needs signature_header", "Name the header that has the signature.");
  if (has("events") && !has("event_header") && ["hmac-sha256", "bearer"].includes(verify))
    report.error(at("events"), "events needs event_header", "Name the header that has the event's name.");
  for (const key of ["event_header", "delivery_header"] as const) {
    // The header's value, which is the secret or a signature, would be stored and shown.
    if (values[key] && ["authorization", "webhook-signature", values.signature_header].includes(values[key]))
      report.error(at(key), `${key} names the header that proves the sender`, "Name another one.");
  }
}

/** Undefined when there is no usable secret. No message quotes the secret. */
function readSecret(name: string, { values, has, at }: WebhookFields, report: Report): string | undefined {
  const variable = values.secret;
  if (!has("secret"))
    report.error(at("secret"), `webhook "${name}" needs a secret`, 'Set secret = "${NAME}", and env_file.');
  if (variable === undefined) return undefined;

  const ifMissing = { severity: "error", remedy: "Create the file, or name another one." } as const;
  const inFiles = new FileChecks().envFiles(values.env_file ?? [], { place: at("env_file"), report }, ifMissing);
  const secret = inFiles.findLast((variables) => Object.hasOwn(variables, variable))?.[variable];
  if (!secret) {
    const remedy = `Set it in a file named by [webhook.${name}] env_file.`;
    report.error(at("secret"), `secret uses \${${variable}}, which has no value`, remedy);
  } else if (values.verify === "standard-webhooks" && !BASE64_SECRET.test(secret)) {
    const message = `the value of \${${variable}} is not a Standard Webhooks secret`;
    report.error(at("secret"), message, "Copy it whole from the sender: whsec_, then base64.");
  } else return secret;
  return undefined;
}

function readTls({ values, has, at }: ListenerFields, report: Report): Webhooks["tls"] {
  const keys = ["webhook_tls_cert_file", "webhook_tls_key_file"] as const;
  const [given, lacking] = [keys.find((key) => has(key)), keys.find((key) => !has(key))];
  if (given && lacking) report.error(at(given), `${given} needs ${lacking}`, "Set both, or neither.");
  if (given && !has("webhook_listen"))
    report.warning(at(given), `${given} has no effect without webhook_listen`, "Set webhook_listen, or remove it.");
  if (!given && values.webhook_listen && !isLoopback(values.webhook_listen)) {
    const remedy = `Set ${keys.join(" and ")}, or listen on 127.0.0.1 behind a proxy.`;
    report.warning(at("webhook_listen"), "webhooks will cross the network unencrypted", remedy);
  }
  const read = (key: (typeof keys)[number], label: string): string | undefined => {
    const path = values[key];
    return path && reportingFaults(key, at(key), report, () => readPem(path, label));
  };
  const [cert, key] = [read(keys[0], "CERTIFICATE"), read(keys[1], "PRIVATE KEY")];
  return cert && key ? { cert, key } : null;
}

function readPem(path: string, label: string): string {
  const text = readText(path, MIB);
  if (text.includes(`${label}-----`)) return text;
  throw new FileError(`has no ${label.toLowerCase()} in PEM form`, path, `Name a file with a BEGIN ${label} line.`);
}
