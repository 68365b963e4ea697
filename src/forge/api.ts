/** Requests to a forge: conditional, in pages, within its rate limits, and with each fault put in words. */

import { setTimeout as sleep } from "node:timers/promises";
import { MIB } from "../platform/files.ts";
import { HOUR, MINUTE, SECOND } from "../text/duration.ts";
import { codeOf, messageOf } from "../text/errors.ts";
import { abridge, oneLine } from "../text/plain.ts";
import { localTime } from "../text/time.ts";
import { VERSION } from "../version.ts";
import { ForgeFault } from "./fault.ts";
import type { Token } from "./token.ts";

const LONGEST_REQUEST = 30 * SECOND;
const MOST_REDIRECTS = 3;
const MOST_PAGES = 200;
const LONGEST_REPLY = 32 * MIB;

export interface ApiOptions {
  /** What a path is put after. */
  base: string;
  token: Token;
  pageSize: [parameter: string, size: number];
  /** The least time between two writes. */
  writeGapMs: number;
}

interface Reply {
  text: string;
  hasNext: boolean;
}

/** By origin, since the poller and the runs of one process share a limit. */
const paces = new Map<string, { limitedUntil: number; nextWrite: number }>();

export class Api {
  readonly #options: ApiOptions;
  readonly #host: string;
  /** By URL, in the order of their last use. */
  readonly #cache = new Map<string, Reply & { etag: string; usedAt: number }>();

  constructor(options: ApiOptions) {
    this.#options = options;
    this.#host = new URL(options.base).host;
  }

  async call<T>(method: string, path: string, body?: object): Promise<T> {
    const { text } = await this.#request(method, path, body);
    return this.#parse(text || (method === "GET" ? "" : "null"), path);
  }

  get<T>(path: string): Promise<T> {
    return this.call("GET", path);
  }

  async text(path: string): Promise<string> {
    return (await this.#request("GET", path)).text;
  }

  /** The items of all pages, or of those up to one that `isEnough`. `field` has them where the reply is an object. */
  async list<T extends { id: number }>(
    path: string,
    { field, isEnough }: { field?: string; isEnough?: (page: T[]) => boolean } = {},
  ): Promise<T[]> {
    const [parameter, size] = this.#options.pageSize;
    const items = new Map<number, T>();
    for (let number = 1; number <= MOST_PAGES; number++) {
      const query = `${path.includes("?") ? "&" : "?"}${parameter}=${size}&page=${number}`;
      const { text, hasNext } = await this.#request("GET", path + query);
      const parsed = this.#parse<Record<string, unknown> | null>(text, path);
      // Gitea has null for an empty list.
      const page = (field ? parsed?.[field] : parsed) ?? [];
      if (!Array.isArray(page)) throw new ForgeFault(`${this.#host} answered ${path} with something other than a list`);
      const before = items.size;
      for (const item of page) items.set(item.id, item);
      // A full page that has not changed may have gained a next one, and some routes give everything on every page.
      if (items.size === before || !(hasNext || page.length >= size) || isEnough?.(page)) break;
    }
    return [...items.values()];
  }

  #parse<T>(text: string, path: string): T {
    try {
      return JSON.parse(text);
    } catch {
      throw new ForgeFault(`${this.#host} answered ${path} with something that is not JSON. A proxy may be in the way`);
    }
  }

  async #request(method: string, path: string, body?: object): Promise<Reply> {
    const { base, writeGapMs } = this.#options;
    const url = new URL(base + path);
    const pace = paces.get(url.origin) ?? { limitedUntil: 0, nextWrite: 0 };
    paces.set(url.origin, pace);
    const limited = (): ForgeFault =>
      new ForgeFault(`the rate limit of ${this.#host} is used up until ${localTime(pace.limitedUntil)}`);
    if (Date.now() < pace.limitedUntil) throw limited();
    if (method !== "GET") {
      const wait = Math.max(0, pace.nextWrite - performance.now());
      pace.nextWrite = performance.now() + wait + writeGapMs;
      await sleep(wait);
    }

    const known = method === "GET" ? this.#cache.get(url.href) : undefined;
    const { response, text } = await this.#fetch(url, method, body, known?.etag).catch((error) => {
      // Deno gives no code, and has the cause after the URL.
      const words =
        codeOf(error) ??
        codeOf(error.cause) ??
        messageOf(error.cause ?? error)
          .split("): ")
          .at(-1);
      const cause = error.name === "TimeoutError" ? "no answer" : words;
      throw new ForgeFault(`${this.#host} cannot be reached (${cause})`);
    });
    if (known && response.status === 304) return this.#keep(url.href, known);
    const reply = { text, hasNext: /rel="next"/.test(response.headers.get("link") ?? "") };
    const etag = method === "GET" && !isLog(url) && response.headers.get("etag");
    if (response.ok) return etag ? this.#keep(url.href, { ...reply, etag }) : reply;
    const wait = rateLimitWait(response, text);
    if (wait === undefined) throw this.#explain(response.status, text, `${method} ${url.pathname}`);
    pace.limitedUntil = Date.now() + Math.min(wait, HOUR);
    throw limited();
  }

  /** Follows redirects itself, so that the token goes to no other origin and a write does not turn into a read. */
  async #fetch(
    start: URL,
    method: string,
    body?: object,
    etag?: string,
  ): Promise<{ response: Response; text: string }> {
    const signal = AbortSignal.timeout(LONGEST_REQUEST);
    const own = {
      accept: "application/json",
      authorization: `Bearer ${this.#options.token.value}`,
      ...(body && { "content-type": "application/json" }),
      ...(etag && { "if-none-match": etag }),
    };
    for (let url = start, hops = 0; ; hops++) {
      const headers = { "user-agent": `harness/${VERSION}`, ...(url.origin === start.origin && own) };
      const response = await fetch(url, { method, headers, body: JSON.stringify(body), redirect: "manual", signal });
      const text = await readEnd(response);
      const location = [301, 302, 307, 308].includes(response.status) && response.headers.get("location");
      if (!location || hops === MOST_REDIRECTS) return { response, text };
      url = new URL(location, url);
      // Only a log is kept elsewhere. Anything else from there would be what a stranger is shown.
      if (url.origin !== start.origin && !isLog(start)) return { response, text };
    }
  }

  #keep(url: string, reply: Reply & { etag: string }): Reply {
    const usedAt = performance.now();
    this.#cache.delete(url);
    for (const [oldest, entry] of this.#cache) {
      if (usedAt - entry.usedAt < HOUR) break;
      this.#cache.delete(oldest);
    }
    this.#cache.set(url, { ...reply, usedAt });
    return reply;
  }

  #explain(status: number, text: string, request: string): ForgeFault {
    const { value, source } = this.#options.token;
    const said = abridge(oneLine(complaintIn(text).replaceAll(value, "***")), 500);
    const answer = `${this.#host} answered ${request} with ${status}${said && `: ${said}`}`;
    if (status >= 500) return new ForgeFault(answer);
    const causes: Record<number, string> = {
      401: `the token from ${source} is wrong or has expired`,
      403: `the token from ${source} lacks a right`,
      404: `something is missing, or hidden from the token from ${source}`,
      413: "the text is over the forge's limit",
    };
    const cause = status < 400 ? "the forge has moved, so the remote's URL must change" : causes[status];
    return new ForgeFault(cause ? `${cause} (${answer})` : answer, status);
  }
}

const isLog = ({ pathname }: URL): boolean => /\/actions\/jobs\/\d+\/logs$/.test(pathname);

/** A job's log may have any size, and only its end is wanted. */
async function readEnd({ body }: Response): Promise<string> {
  let text = "";
  for await (const piece of body?.pipeThrough(new TextDecoderStream()) ?? [])
    text = (text.length > LONGEST_REPLY ? text.slice(-MIB) : text) + piece;
  return text;
}

/** How long to stay away. Undefined when the refusal is not a rate limit. */
function rateLimitWait({ status, headers }: Response, text: string): number | undefined {
  const retryAfter = Number(headers.get("retry-after")) * SECOND;
  const isUsedUp = headers.get("x-ratelimit-remaining") === "0";
  if (status !== 429 && !(status === 403 && (retryAfter || isUsedUp || /rate limit/i.test(text)))) return undefined;
  const reset = isUsedUp && Number(headers.get("x-ratelimit-reset")) * SECOND;
  return retryAfter || (reset ? Math.max(SECOND, reset - Date.now()) : MINUTE);
}

function complaintIn(text: string): string {
  try {
    const { message, errors }: { message?: string; errors?: (string | { message?: string })[] } = JSON.parse(text);
    const details = (errors ?? []).map((each) => (typeof each === "string" ? each : each.message));
    return [message, ...details].filter(Boolean).join(": ");
  } catch {
    // An error page says no more than its status.
    return "";
  }
}
