/** `GET /metrics`, on the control socket and on `metrics_listen`. */
import { bearerToken, matchesSecret } from "../../platform/http-auth.ts";
import type { HttpAnswer, HttpRequest } from "../../platform/http-listener.ts";
import { Port } from "../../sources/port.ts";
import type { Transactor } from "../../worker/transactor.ts";
import { collect } from "./collect.ts";
import { CONTENT_TYPE, exposition } from "./exposition.ts";

const HEADERS = { "content-type": CONTENT_TYPE };

/** Throws when the store cannot be read. */
function scrape(transactor: Transactor): string {
  const oneShots = transactor.definitions.harnesses.filter((harness) => harness.mode === "oneshot");
  return exposition(collect(transactor.snapshot(), oneShots));
}

export const metricsResponse = (transactor: Transactor): Response =>
  new Response(scrape(transactor), { headers: HEADERS });

export const metricsPort = (transactor: Transactor): Port =>
  new Port("metrics", transactor, async (request) => answer(transactor, request));

function answer(transactor: Transactor, request: HttpRequest): HttpAnswer {
  const { listen, token } = transactor.definitions.settings.metrics;
  // A connection can outlast the listener, and the token, that a reload has taken away.
  if (!listen || request.path !== "/metrics") return { status: 404, json: { error: "not found" } };
  if (token !== null && !matchesSecret(bearerToken(request) ?? "", token))
    return { status: 401, headers: { "www-authenticate": "Bearer" }, json: { error: "unauthorized" } };
  if (request.method !== "GET" && request.method !== "HEAD")
    return { status: 405, headers: { allow: "GET, HEAD" }, json: { error: "use GET" } };
  try {
    return { status: 200, headers: HEADERS, text: scrape(transactor) };
  } catch {
    // serve's own look at the store reports the cause.
    return { status: 503, json: { error: "the store cannot be read" } };
  }
}
