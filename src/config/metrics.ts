/** The keys of the metrics listener in `[server]`, and what they load to. */
import type { Keys } from "./fields.ts";
import * as is from "./value-types.ts";
import { type Address, address } from "./webhook.ts";

export interface Metrics {
  /** Null listens nowhere. */
  listen: Address | null;
  /** Null lets anybody read them who can reach the port. */
  token: string | null;
  tokenFile: string | null;
}

const addressOrOff: is.ValueType<Address | "off"> = {
  expected: 'a host and a port, such as "127.0.0.1:9464", or "off"',
  schema: { type: "string", pattern: `^off$|${address.schema.pattern}` },
  read: (value, ...rest) => (value === "off" ? value : address.read(value, ...rest)),
};

export const METRICS_KEYS = {
  metrics_listen: { type: addressOrOff, default: "off", help: "Where to serve Prometheus metrics" },
  metrics_token_file: { type: is.path, help: "A file with the bearer token that a scraper must send" },
} satisfies Keys;
