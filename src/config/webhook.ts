/** The keys of `[webhook.NAME]` and of the listener in `[server]`, and what they load to. */
import { MIB } from "../platform/files.ts";
import { HOUR, MINUTE, SECOND } from "../text/duration.ts";
import type { Keys } from "./fields.ts";
import * as is from "./value-types.ts";

export const SCHEMES = ["bearer", "github", "gitea", "gitlab", "standard-webhooks", "hmac-sha256"] as const;
export type Scheme = (typeof SCHEMES)[number];

/** The schemes whose events have `FORGE_SHAPES`, and how each spells the name of an event. */
export const FORGES: Partial<Record<Scheme, { eventName: RegExp; example: string }>> = {
  github: { eventName: /^[a-z_\d]+$/, example: "pull_request" },
  gitea: { eventName: /^[a-z_]+$/, example: "pull_request" },
  gitlab: { eventName: /^[A-Z].* Hook$/, example: "Merge Request Hook" },
};

export interface Address {
  host: string;
  port: number;
}

export interface Rate {
  count: number;
  perMs: number;
}

export interface Webhook {
  name: string;
  description: string | null;
  enabled: boolean;
  verify: Scheme;
  secret: string;
  /** The names of the events that fire a run. Null is all. */
  events: string[] | null;
  maxBodyBytes: number;
  rateLimit: Rate;
  /** In lower case. Null leaves it to the scheme. */
  signatureHeader: string | null;
  eventHeader: string | null;
  deliveryHeader: string | null;
  signaturePrefix: string;
}

export interface Webhooks {
  /** Null listens nowhere. */
  listen: Address | null;
  /** As PEM text. */
  tls: { cert: string; key: string } | null;
  tables: Webhook[];
  /** The env files, the certificate and its key: a change of one calls for loading the config again. */
  files: string[];
  /** All of those but the certificate. */
  secretFiles: string[];
}

/** The fields of a forge's event. They can reach argv, a shell script and a prompt, so none is free text. */
export const FORGE_SHAPES = {
  // GitLab's are like "Merge Request Hook".
  name: /^([a-z][a-z_]{0,63}|([A-Z][a-z]{1,15} ){1,3}Hook)$/,
  action: /^[a-z][a-z_]{0,63}$/,
  repo: /^\w[\w.-]{0,99}(\/(?!\.\.?(\/|$))[\w.-]{1,100}){1,20}$/,
  number: /^[1-9]\d{0,14}$/,
  // All zeros is a deleted branch.
  sha: /^(?!0+$)([\da-f]{40}|[\da-f]{64})$/,
  url: /^https?:\/\/[\w.-]{1,253}(:\d{1,5})?\/[\w./-]{0,500}(#[\w-]{1,60})?$/,
};

/** The most that an event may carry. It is also the most that GitHub and GitLab send. */
export const LARGEST_PAYLOAD = 25 * MIB;

/** `HOST:PORT`, as in a URL. */
export const spellAddress = ({ host, port }: Address): string => `${host.includes(":") ? `[${host}]` : host}:${port}`;

export const urlOf = (address: Address, tls: Webhooks["tls"]): string =>
  `${tls ? "https" : "http"}://${spellAddress(address)}`;

export const isLoopback = ({ host }: Address): boolean => /^(localhost|127(\.\d+){3}|::1)$/i.test(host);

/** With no host it is every IPv4 address. */
export const address: is.ValueType<Address> = is.matching(
  /^([\w.-]*|\[[\da-fA-F:.]+\]):(\d{1,5})$/,
  'a host and a port, such as "127.0.0.1:8484"',
  (host, port) =>
    Number(port) >= 1 && Number(port) <= 65_535
      ? { host: host.replace(/[[\]]/g, "") || "0.0.0.0", port: Number(port) }
      : undefined,
);

const BYTES = { "": 1, B: 1, kB: 1e3, KB: 1e3, KiB: 1024, MB: 1e6, MiB: MIB };

const size = is.matching(
  /^(\d+) ?(|B|[kK]B|KiB|MB|MiB)$/,
  `a size of up to ${LARGEST_PAYLOAD / MIB} MiB, such as "64KiB" or "1MiB"`,
  (count, unit) => {
    const bytes = Number(count) * BYTES[unit as keyof typeof BYTES];
    return bytes >= 1 && bytes <= LARGEST_PAYLOAD ? bytes : undefined;
  },
);

const PERIODS = { s: SECOND, m: MINUTE, h: HOUR };

const rate = is.matching(/^([1-9]\d{0,8})\/([smh])$/, 'a rate such as "10/s", "60/m" or "100/h"', (count, unit) => ({
  count: Number(count),
  perMs: PERIODS[unit as keyof typeof PERIODS],
}));

const header = is.matching(/^([\w-]+)$/, 'the name of a header, such as "X-Signature"', (name) => name.toLowerCase());

/** Reads as the variable's name. */
const reference: is.ValueType<string> = {
  ...is.matching(/^\$\{(\w+)\}$/, 'a variable of env_file, written "${NAME}"', (name) => name),
  remedy: () => "Keep the secret out of the config: put NAME=value in a file, and name that file in env_file.",
};

/** These stand in `[server]`. */
export const LISTENER_KEYS = {
  webhook_listen: { type: address, help: "Where to listen for webhooks; nowhere when left out" },
  webhook_tls_cert_file: { type: is.path, help: "The listener's certificate chain, as PEM" },
  webhook_tls_key_file: { type: is.path, help: "The certificate's private key, as PEM" },
} satisfies Keys;

export const WEBHOOK_KEYS = {
  verify: { type: is.oneOf(SCHEMES), help: "How the sender proves itself" },
  secret: { type: reference, secret: true, help: "The variable of env_file that holds the shared secret" },
  env_file: { type: is.paths, help: "Files that give the secret its value" },
  events: { type: is.listOf(is.filledText), help: "The events that fire a run; all when left out" },
  max_body: { type: size, help: "The largest body that is taken; when left out, 25MiB from a forge, else 1MiB" },
  rate_limit: { type: rate, default: "60/m", help: "The most new events that are taken" },
  signature_header: { type: header, help: "For hmac-sha256: the header that has the body's HMAC, in hex" },
  signature_prefix: { type: is.text, help: 'For hmac-sha256: what comes before the hex, such as "sha256="' },
  event_header: { type: header, help: "The header that names the event, where the scheme has none" },
  delivery_header: { type: header, help: "The header that has the delivery's id, where the scheme has none" },
  enabled: { type: is.flag, default: true, help: "false answers 404" },
  description: { type: is.text, help: "Shown by `harness triggers`" },
} satisfies Keys;
