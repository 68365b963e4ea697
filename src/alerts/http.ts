import { formatDuration, SECOND } from "../text/duration.ts";
import { codeOf } from "../text/errors.ts";

/** Why a notifier did not take an alert. */
export interface Failure {
  reason: string;
  /** How long the receiver asked to be left alone. */
  retryAfterMs?: number;
  /** The receiver refuses the URL itself, so no other alert would fare better. */
  isGone?: boolean;
}

/** How much of a notifier's complaint is read. */
export const LONGEST_COMPLAINT = 4096;

/** Resolves to why the request failed, if it did. The reason may quote the receiver, and so the URL. */
export async function request(url: URL | string, init: RequestInit, timeoutMs: number): Promise<Failure | undefined> {
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    const response = await fetch(url, { ...init, signal });
    if (response.ok) return void (await response.body?.cancel());
    const complaint = await readOpening(response).catch(() => "");
    return {
      reason: `answered with status ${response.status}${complaint.trim() && `: ${complaint}`}`,
      retryAfterMs: askedWaitMs(response, complaint),
      isGone: isGone(response),
    };
  } catch (error) {
    if (signal.aborted) return { reason: `took more than ${formatDuration(timeoutMs)}` };
    return { reason: `was not reached (${codeOf(error) ?? "network error"})` };
  }
}

/** A 403 that is a web page is a firewall's, which may object only to this alert's text. */
const isGone = ({ status, headers }: Response): boolean =>
  [401, 404, 410].includes(status) || (status === 403 && !headers.get("content-type")?.includes("html"));

async function readOpening({ body }: Response): Promise<string> {
  let text = "";
  for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += chunk;
    if (text.length >= LONGEST_COMPLAINT) break;
  }
  return text.slice(0, LONGEST_COMPLAINT);
}

/** The header holds seconds or a date. Telegram and Discord put seconds in their JSON. */
function askedWaitMs({ headers }: Response, body: string): number | undefined {
  const stated = headers.get("retry-after") ?? /"retry_after"\s*:\s*([\d.]+)/.exec(body)?.[1] ?? "";
  const ms = /^[\d.]+$/.test(stated) ? Number(stated) * SECOND : Date.parse(stated) - Date.now();
  return ms > 0 ? Math.ceil(ms) : undefined;
}
