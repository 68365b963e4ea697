/** The control API: HTTP with JSON on a private unix socket. */

import { isAbsolute } from "node:path";
import { accept } from "../changes/accept.ts";
import { diffOf } from "../changes/diff.ts";
import { refresh } from "../changes/refresh.ts";
import { reject } from "../changes/reject.ts";
import { isError } from "../config/problem.ts";
import type { Run } from "../model/run.ts";
import { cancelOne, type Order } from "../queue/commands.ts";
import { Refused } from "../queue/lookup.ts";
import { harnessOfRun, publish, reply, rerun } from "../queue/replies.ts";
import { readEventFile } from "../run/event-file.ts";
import { codeOf, messageOf, UsageError, UserError } from "../text/errors.ts";
import { diffView } from "../view/diff.ts";
import type { HarnessView } from "../view/harness-view.ts";
import { profileViews } from "../view/profile-view.ts";
import { recentRuns } from "../view/recent-runs.ts";
import { runView } from "../view/run-view.ts";
import { LARGEST_SIZE, type ScreenView, SMALLEST_SIZE, type Viewport } from "../view/screen-view.ts";
import { listTasks, reviewViews, taskViews } from "../view/task-view.ts";
import { bodyOf, Call, NotFound, TooLarge } from "./api-call.ts";
import { command, projectDown, projectUp, stopRuns, trigger, useProfile } from "./commands.ts";
import { metricsResponse } from "./metrics/endpoint.ts";
import { type ErrorReply, type Overview, problemView, type Validation } from "./protocol.ts";
import type { Server } from "./server.ts";

const commanding =
  (action: "start" | "stop" | "restart") =>
  async (call: Call): Promise<HarnessView | undefined> => {
    const harness = call.harness();
    await command(call.server, action, harness);
    return call.server.views([harness])[0];
  };

const sizeIn = (call: Call): Viewport => ({
  columns: call.wholeNumber("columns", SMALLEST_SIZE, LARGEST_SIZE),
  rows: call.wholeNumber("rows", SMALLEST_SIZE, LARGEST_SIZE),
});

/** The run of the route, with its review state up to date. */
async function currentRun(call: Call): Promise<Run> {
  await refresh(call.server.store, { id: call.run().id });
  return call.run();
}

/** Queues a run that starts from an earlier one. Returns the new record, which has started if there was room. */
async function followUp(server: Server, earlier: Run, fire: typeof rerun): Promise<Run> {
  const { store, transactor, config } = server;
  await refresh(store, { harness: earlier.harness });
  const run = await transactor.transactSoon((tx) =>
    fire(
      tx,
      harnessOfRun(store, earlier.id, (name) => config.oneShot(name)),
      earlier.id,
    ),
  );
  server.tick();
  return store.runs.current(run) ?? run;
}

function replayIn(call: Call): Order["replay"] {
  const path = call.text("event_file", "");
  if (path === "") return undefined;
  if (!isAbsolute(path)) throw new UsageError("event_file must be an absolute path");
  return readEventFile(path);
}

function orderIn(call: Call): Order {
  const parent = call.wholeNumber("parent_run", 1);
  return {
    params: call.texts("params"),
    replay: replayIn(call),
    at: call.time("at"),
    parent: parent === undefined ? undefined : { id: parent, harness: call.text("parent_harness") },
  };
}

/** A handler returns the value to send as JSON, or a whole response. */
export const ROUTES: Record<string, (call: Call) => unknown> = {
  "GET /v1/status": ({ server }) => server.status(),
  "GET /v1/overview": ({ server }): Overview => ({ status: server.status(), harnesses: server.views() }),
  "GET /v1/triggers": ({ server }) => server.sources.views(),
  "GET /v1/harnesses": ({ server }) => server.views(),
  "GET /v1/harnesses/:name": (call) => call.server.views([call.harness()])[0],
  "GET /v1/harnesses/:name/runs": (call) =>
    recentRuns(call.server.store, { harness: call.harness().name, limit: 20 }).runs.map(runView),

  "POST /v1/harnesses/:name/trigger": async (call) =>
    runView(await trigger(call.server, call.harness(), orderIn(call))),
  "POST /v1/harnesses/:name/start": commanding("start"),
  "POST /v1/harnesses/:name/stop": commanding("stop"),
  "POST /v1/harnesses/:name/restart": commanding("restart"),

  async "GET /v1/harnesses/:name/screen"(call): Promise<ScreenView> {
    const keeper = call.keeper();
    const viewport = { ...sizeIn(call), back: call.wholeNumber("back", 0) };
    const options = { after: call.wholeNumber("after", 0), masked: call.flag("masked") };
    return { ...(await keeper.display.picture(viewport, options)), state: keeper.state };
  },
  "POST /v1/harnesses/:name/input"(call) {
    const { display, state } = call.keeper();
    const { columns, rows } = sizeIn(call);
    const text = call.text("text", "");
    if (columns !== undefined && rows !== undefined) display.resize({ columns, rows });
    else if (columns !== rows) throw new UsageError("give both columns and rows, or neither");
    display.type(text);
    return { state };
  },

  async "GET /v1/tasks"(call) {
    const { store, config, transactor } = call.server;
    const harness = call.has("harness") ? call.text("harness") : undefined;
    if (harness !== undefined && !config.catalog.get(harness) && store.runs.list({ harness, limit: 1 }).length === 0)
      throw new NotFound(`serve has no harness "${harness}", and no task of one`);
    await refresh(store, { harness });
    return taskViews(
      listTasks(store, harness, call.flag("all") ?? false),
      store,
      config.catalog,
      transactor.host.now(),
    );
  },
  async "GET /v1/review"({ server }) {
    await refresh(server.store, { withConflicts: true });
    return reviewViews(server.store);
  },
  "GET /v1/runs/:id": async (call) => runView(await currentRun(call)),
  async "GET /v1/runs/:id/diff"(call) {
    return diffView(await diffOf(call.server.store, (await currentRun(call)).id, { stat: call.flag("stat") }));
  },
  async "POST /v1/runs/:id/stop"(call) {
    const { id } = call.run();
    await stopRuns(call.server, (tx) => cancelOne(tx, id));
    return runView(call.run());
  },
  async "POST /v1/runs/:id/accept"(call) {
    const into = call.has("into") ? call.text("into") : undefined;
    const checking = call.flag("check") === false ? null : { catalogFor: () => call.server.config.catalog };
    const [result] = await accept(call.server.store, [call.run().id], { into, checking });
    if (result instanceof UserError) throw result;
    return result;
  },
  "POST /v1/runs/:id/reject": async (call) =>
    reject(call.server.store, (await currentRun(call)).id, call.text("message", "")),
  async "POST /v1/runs/:id/reply"(call) {
    const message = call.text("message");
    return runView(await followUp(call.server, call.run(), (tx, harness, id) => reply(tx, harness, id, message)));
  },
  "POST /v1/runs/:id/rerun": async (call) => runView(await followUp(call.server, call.run(), rerun)),
  "POST /v1/runs/:id/publish": async (call) => runView(await followUp(call.server, call.run(), publish)),

  "GET /v1/profiles": ({ server }) => profileViews(server.config.catalog.main.profiles, server.residents.profile),
  "POST /v1/profiles/:name/use": async (call) => call.server.views(await useProfile(call.server, call.profile())),
  "POST /v1/up": async (call) => call.server.views(await projectUp(call.server, call.text("file"))),
  "POST /v1/down": async (call) => (await projectDown(call.server, call.text("file"))).map((harness) => harness.name),

  "POST /v1/reload"({ server }): Validation {
    server.reload({ asked: true });
    const { problems } = server.config;
    return { ok: !problems.some(isError), problems: problems.map(problemView) };
  },
  "POST /v1/shutdown"(call) {
    const keepRuns = call.flag("keep_runs") || undefined;
    // Later, so that this reply gets out first.
    setTimeout(() => call.server.stop({ keepRuns }), 20);
    return call.server.status();
  },

  "GET /metrics": ({ server }) => metricsResponse(server.transactor),
};

const NAMED = /^(\/v1\/(harnesses|profiles|runs)\/)([^/]+)/;

export async function respond(server: Server, request: Request): Promise<Response> {
  try {
    const { pathname, searchParams } = new URL(request.url);
    const [, , kind, name = ""] = NAMED.exec(pathname) ?? [];
    const handler = ROUTES[`${request.method} ${pathname.replace(NAMED, kind === "runs" ? "$1:id" : "$1:name")}`];
    if (!handler) throw new NotFound(`there is no route ${request.method} ${pathname}`);
    const result = await handler(new Call(server, decodeURIComponent(name), searchParams, await bodyOf(request)));
    return result instanceof Response ? result : Response.json(result);
  } catch (error) {
    return Response.json({ error: messageOf(error) } satisfies ErrorReply, { status: statusOf(error) });
  }
}

function statusOf(error: unknown): number {
  if (error instanceof NotFound) return 404;
  if (error instanceof Refused) return 409;
  if (error instanceof TooLarge) return 413;
  if (error instanceof UsageError || error instanceof URIError) return 400;
  return error instanceof UserError || codeOf(error) === "ERR_SQLITE_ERROR" ? 503 : 500;
}
