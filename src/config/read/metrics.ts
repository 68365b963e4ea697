import { FileError, readText } from "../../platform/files.ts";
import type { Fields } from "../fields.ts";
import type { SERVER_KEYS } from "../keys.ts";
import type { Metrics } from "../metrics.ts";
import type { Report } from "../problem.ts";
import { isLoopback, spellAddress } from "../webhook.ts";
import { reportingFaults } from "./file-checks.ts";

/** Well within what a request's headers may hold. */
const LONGEST_TOKEN = 8 * 1024;

export function readMetrics({ values, has, at }: Fields<typeof SERVER_KEYS>, report: Report): Metrics {
  const { metrics_listen: listen, metrics_token_file: tokenFile = null, webhook_listen: webhooks } = values;
  const off = { listen: null, token: null, tokenFile };
  if (has("metrics_token_file") && !has("metrics_listen")) {
    const message = "metrics_token_file has no effect without metrics_listen";
    report.warning(at("metrics_token_file"), message, "Set metrics_listen, or remove it.");
  }
  if (listen === "off") return off;
  if (webhooks && spellAddress(webhooks) === spellAddress(listen)) {
    report.error(at("metrics_listen"), "metrics_listen is the address of webhook_listen", "Give each its own port.");
    return off;
  }
  if (!has("metrics_token_file")) {
    const message = "anybody who can reach metrics_listen can read the harnesses' names and what they spend";
    if (!isLoopback(listen))
      report.warning(at("metrics_listen"), message, "Set metrics_token_file, or listen on 127.0.0.1.");
    return { ...off, listen };
  }
  const token =
    tokenFile && reportingFaults("metrics_token_file", at("metrics_token_file"), report, () => readToken(tokenFile));
  // A token that cannot be read turns the listener off, or the metrics would be open to all.
  return token ? { listen, token, tokenFile } : off;
}

function readToken(path: string): string {
  const token = readText(path, LONGEST_TOKEN).trim();
  if (/^[!-~]+$/.test(token)) return token;
  const fault = token === "" ? "is empty" : "has more than one word, or a character outside ASCII";
  throw new FileError(fault, path, "Put one token in it, such as the output of `openssl rand -hex 32`.");
}
