/** The control API: HTTP with JSON on a private unix socket. */
import type { Harness, OneShot } from "../config/model.ts";
import { isError } from "../config/problem.ts";
import { submit } from "../run/queue.ts";
import { messageOf, UsageError } from "../text/errors.ts";
import { didYouMean } from "../text/suggest.ts";
import { runView } from "../view/run-view.ts";
import { type ErrorReply, type Overview, problemView, type Validation } from "./protocol.ts";
import type { Server } from "./server.ts";

class NotFound extends UsageError {}

interface Call {
  server: Server;
  request: Request;
  /** The harness that the path names. */
  harness(): Harness;
}

/** A handler returns a `Response`, or a value to send as JSON. */
const ROUTES: Record<string, (call: Call) => unknown> = {
  "GET /v1/status": ({ server }) => server.status(),
  "GET /v1/harnesses": ({ server }) => server.views(),
  "GET /v1/overview": ({ server }): Overview => ({ status: server.status(), harnesses: server.views() }),
  "GET /v1/harnesses/:name": ({ server, harness }) => server.views([harness()])[0],
  "GET /v1/harnesses/:name/runs": ({ server, harness }) =>
    server.store.runs.list({ harness: harness().name, limit: 20 }).map(runView),

  "POST /v1/harnesses/:name/trigger"({ server, harness }) {
    const oneShot = runnable(harness());
    const run = server.supervisor.transact((ledger) => submit(ledger, oneShot, { trigger: "manual" }));
    server.tick();
    return runView(server.store.runs.get(run.id) ?? run);
  },
  "POST /v1/reload"({ server }): Validation {
    server.reload({ asked: true });
    const { problems } = server.config;
    return { ok: !problems.some(isError), problems: problems.map(problemView) };
  },
  async "POST /v1/shutdown"({ server, request }) {
    const { keep_runs } = await bodyOf(request);
    // Later, so that this reply gets out first.
    setTimeout(() => server.stop({ keepRuns: keep_runs === true || undefined }), 20);
    return server.status();
  },
};

async function bodyOf(request: Request): Promise<Record<string, unknown>> {
  try {
    return { ...JSON.parse((await request.text()) || "{}") };
  } catch {
    throw new UsageError("the request's body is not JSON");
  }
}

function runnable(harness: Harness): OneShot {
  if (harness.error !== null) throw new UsageError(`"${harness.name}" cannot run: ${harness.error}`);
  if (harness.mode === "resident") throw new UsageError(`"${harness.name}" is a resident. Use \`harness start\``);
  return harness;
}

function named({ config }: Server, name: string): Harness {
  const harness = config.catalog.get(name);
  if (harness) return harness;
  const hint = didYouMean(
    name,
    config.catalog.harnesses.map((each) => each.name),
  );
  throw new NotFound(
    `serve has no harness "${name}". ${hint ?? (name.includes("/") ? "Has its project had `harness up`?" : "See `harness list`.")}`,
  );
}

export async function respond(server: Server, request: Request): Promise<Response> {
  try {
    const { pathname } = new URL(request.url);
    const name = /^\/v1\/harnesses\/([^/]+)/.exec(pathname)?.[1] ?? "";
    const handler =
      ROUTES[`${request.method} ${name ? pathname.replace(`/harnesses/${name}`, "/harnesses/:name") : pathname}`];
    if (!handler) throw new NotFound(`there is no route ${request.method} ${pathname}`);
    const reply = await handler({ server, request, harness: () => named(server, decodeURIComponent(name)) });
    return reply instanceof Response ? reply : Response.json(reply);
  } catch (error) {
    const status =
      error instanceof NotFound ? 404 : error instanceof UsageError || error instanceof URIError ? 400 : 500;
    return Response.json({ error: messageOf(error) } satisfies ErrorReply, { status });
  }
}
