import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../webhooks.ts";

let keys: Record<string, string> | undefined;

/** A key and its certificate for 127.0.0.1, made once. */
function ownKeys() {
  if (keys) return keys;
  const folder = mkdtempSync("/tmp/harness-keys-");
  const argv = `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -days 2
    -subj /CN=forge -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1`.split(/\s+/);
  const { success, stderr } = Bun.spawnSync(argv, { cwd: folder });
  if (!success) throw new Error(`openssl made no certificate: ${stderr}`);
  keys = Object.fromEntries(["key", "cert"].map((name) => [name, readFileSync(join(folder, name), "utf8")]));
  rmSync(folder, { recursive: true });
  return keys;
}

const refusal = (status, message, headers) => Response.json({ message }, { status, headers });
const page = (status, title) =>
  new Response(`<html><h1>${title}</h1></html>`, { status, headers: { "content-type": "text/html" } });

/** What a forge, or something on the way to it, may answer in place of what was asked. */
export const FAULTS = {
  expired: () => refusal(401, "Bad credentials"),
  forbidden: () => refusal(403, "Resource not accessible by personal access token"),
  invalid: () => refusal(422, "Validation Failed"),
  /** GitHub's hourly limit, which lifts in two seconds. */
  usedUp: () =>
    refusal(403, "API rate limit exceeded for user ID 1.", {
      "x-ratelimit-remaining": "0",
      "x-ratelimit-reset": `${Math.ceil(Date.now() / 1000) + 2}`,
    }),
  tooFast: () => refusal(429, "You have exceeded a secondary rate limit.", { "retry-after": "2" }),
  broken: () => page(502, "Bad Gateway"),
  notJson: () => page(200, "Sign in to this network"),
  /** The forge does what was asked, and its answer is lost. */
  lostReply: (forward) => forward().then(() => page(504, "Gateway Timeout")),
};

/** The address at which Harness finds a forge, real or fake. It notes each request, and can play faults. */
export class Front {
  port = freePort();
  host = `127.0.0.1:${this.port}`;
  certificate = ownKeys().cert;
  /** Each with `method`, `path` (and its query), `headers`, `at` and, once it is answered, `status`. */
  requests = [];
  #answer;
  #server;
  #faults = new Set();
  #held;

  constructor(answer, scheme = "https") {
    this.#answer = answer;
    this.origin = `${scheme}://${this.host}`;
    this.up();
  }

  up() {
    const tls = this.origin.startsWith("https") ? ownKeys() : undefined;
    const fetch = (request) => this.#respond(request);
    this.#server ??= Bun.serve({ hostname: "127.0.0.1", port: this.port, tls, idleTimeout: 0, fetch });
  }

  /** Refuses connections until `up`. */
  down() {
    this.#server?.stop(true);
    this.#server = undefined;
  }

  /** Plays one of `FAULTS` for requests whose `METHOD /path` matches. The result counts its `hits`, and can `end`. */
  play(answer, { on = / \/api\//, times = Infinity } = {}) {
    const fault = { answer, on, times, hits: 0, end: () => this.#faults.delete(fault) };
    this.#faults.add(fault);
    return fault;
  }

  /** Keeps requests waiting meanwhile, so that Harness sees several changes as one. */
  async atOnce(change) {
    const earlier = this.#held;
    const changing = change();
    this.#held = Promise.allSettled([earlier, changing]);
    return await changing;
  }

  async #respond(request) {
    const { pathname, search } = new URL(request.url);
    const { method, headers } = request;
    const note = { method, path: pathname + search, headers: headers.toJSON(), at: Date.now() };
    this.requests.push(note);
    const body = await request.bytes();
    await this.#held;
    const forward = () => this.#answer(request, body);
    const fault = this.#faults.values().find(({ on, hits, times }) => hits < times && on.test(`${method} ${pathname}`));
    if (fault) fault.hits++;
    const response = await (fault ? fault.answer(forward) : forward());
    note.status = response.status;
    return response;
  }
}
