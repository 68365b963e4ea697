/** The control API: HTTP with JSON on a private unix socket. */

import { isAbsolute } from "node:path";
import { prepare, type Wish } from "../backlog/prepare.ts";
import { accept } from "../changes/accept.ts";
import { diffOf } from "../changes/diff.ts";
import { refresh } from "../changes/refresh.ts";
import { reject } from "../changes/reject.ts";
import { isError } from "../config/problem.ts";
import type { Run } from "../model/run.ts";
import { addTasks, setFor } from "../queue/backlog.ts";
import { cancelOne, type Order } from "../queue/commands.ts";
import { Refused, taskOf } from "../queue/lookup.ts";
import { harnessOfRun, publish, queueReply, reply, rerun } from "../queue/replies.ts";
import { readEventFile } from "../run/event-file.ts";
import { codeOf, messageOf, UsageError, UserError } from "../text/errors.ts";
import { diffView } from "../view/diff.ts";
import type { HarnessView } from "../view/harness-view.ts";
import { profileViews } from "../view/profile-view.ts";
import { recentRuns } from "../view/recent-runs.ts";
import { runView } from "../view/run-view.ts";
import { LARGEST_SIZE, type ScreenView, SMALLEST_SIZE, type Viewport } from "../view/screen-view.ts";
import { taskViews } from "../view/task-details.ts";
import { listTasks, reviewViews } from "../view/task-view.ts";
import { Call, NotFound, readRequestText, TooLarge } from "./api-call.ts";
import { command, projectDown, projectUp, stopRuns, submitRun, trigger, useProfile } from "./commands.ts";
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

/** Queues a run that starts from an earlier one.  */
async function followUp(server: Server, earlier: Run, fire: typeof rerun): Promise<Run> {
  const { store, config } = server;
  await refresh(store, { harness: earlier.harness });
  return submitRun(server, (tx) => fire(tx, harnessOfRun(store, earlier.id, config.catalog), earlier.id));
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

function wishIn(call: Call): Wish {
  call.allowOnly(["folder", "text", "at", "agent", "model", "sandbox"]);
  const folder = call.text("folder");
  if (!isAbsolute(folder)) throw new UsageError("folder must be an absolute path");
  const [agent, model] = [call.optionalText("agent"), call.optionalText("model")];
  return { folder, texts: [call.text("text")], agent, model, sandbox: call.flag("sandbox") };
}

/** A handler returns the value to send as JSON, or a whole response. Its comment is its row in the reference. */
export const ROUTES: Record<string, (call: Call) => unknown> = {
  /** Replies with serve's status. */
  "GET /v1/status": ({ server }) => server.status(),
  /** Replies with `status` and `harnesses` together. */
  "GET /v1/overview": ({ server }): Overview => ({ status: server.status(), harnesses: server.views() }),
  /** As `triggers --json`. */
  "GET /v1/triggers": ({ server }) => server.sources.views(),
  /** As `list --json`. */
  "GET /v1/harnesses": ({ server }) => server.views(),
  /** Replies with the harness. */
  "GET /v1/harnesses/:name": (call) => call.server.views([call.harness()])[0],
  /** Replies with its last 20 runs, newest first. */
  "GET /v1/harnesses/:name/runs": (call) =>
    recentRuns(call.server.store, { harness: call.harness().name, limit: 20 }).runs.map(runView),

  /**
   * Fires a one-shot, and replies at once with the run, which may be `queued` or `skipped`. Takes `params` (an object),
   * `at` and `event_file` (an absolute path). A run that waits for it gives `parent_run` and `parent_harness`.
   */
  "POST /v1/harnesses/:name/trigger": async (call) =>
    runView(await trigger(call.server, call.harness(), orderIn(call))),
  /** Starts a resident, or fires a one-shot. Replies with the harness, whose `state` tells whether it started. */
  "POST /v1/harnesses/:name/start": commanding("start"),
  /** Stops a resident, or cancels a one-shot's runs. Replies with the harness once that is done. */
  "POST /v1/harnesses/:name/stop": commanding("stop"),
  /** Stops, then starts. Replies with the harness. */
  "POST /v1/harnesses/:name/restart": commanding("restart"),

  /** Replies with a resident's screen. Takes `columns`, `rows`, `back`, `after` and `masked`. */
  async "GET /v1/harnesses/:name/screen"(call): Promise<ScreenView> {
    const keeper = call.keeper();
    const viewport = { ...sizeIn(call), back: call.wholeNumber("back", 0) };
    const options = { after: call.wholeNumber("after", 0), masked: call.flag("masked") };
    return { ...(await keeper.display.picture(viewport, options)), state: keeper.state };
  },
  /**
   * Resizes a resident's terminal to `columns` and `rows`, if given, then types `text`. Enter is `\r`.
   * Replies with its `state`. Unless that is `running`, the text is dropped.
   */
  "POST /v1/harnesses/:name/input"(call) {
    const { display, state } = call.keeper();
    const { columns, rows } = sizeIn(call);
    const text = call.text("text", "");
    if (columns !== undefined && rows !== undefined) display.resize({ columns, rows });
    else if (columns !== rows) throw new UsageError("give both columns and rows, or neither");
    display.type(text);
    return { state };
  },

  /** As `tasks --json`. Takes `harness` and `all`. */
  async "GET /v1/tasks"(call) {
    const { store, config, transactor } = call.server;
    const harness = call.optionalText("harness");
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
  /**
   * As `add`. Takes `folder` (an absolute path in the repository), `text`, `at`, `agent`, `model`, and `"sandbox": false`.
   * Replies with the task, which is the earlier one if that text is open already.
   */
  async "POST /v1/tasks"(call) {
    const { store, config, transactor } = call.server;
    const { catalog } = config;
    const at = call.time("at");
    const addition = await prepare(wishIn(call), { catalog, served: catalog.projects, store });
    const added = await transactor.transactSoon((tx) => addTasks(tx, addition, setFor(at)));
    call.server.tick();
    const tasks = added.map(({ task }) => taskOf(store, task.run));
    return taskViews(tasks, store, catalog, transactor.host.now())[0];
  },
  /** As `review --json`. */
  async "GET /v1/review"({ server }) {
    await refresh(server.store, { withConflicts: true });
    return reviewViews(server.store);
  },
  /** Replies with the run. */
  "GET /v1/runs/:id": async (call) => runView(await currentRun(call)),
  /** As `diff --json`, cut at 8 MiB. Takes `stat`. */
  async "GET /v1/runs/:id/diff"(call) {
    return diffView(await diffOf(call.server.store, (await currentRun(call)).id, { stat: call.flag("stat") }));
  },
  /** Cancels that run or waiting event alone. Replies with the run once it has ended. */
  async "POST /v1/runs/:id/stop"(call) {
    const { id } = call.run();
    await stopRuns(call.server, (tx) => cancelOne(tx, id));
    return runView(call.run());
  },
  /** As `accept`. Takes `into`, and `"check": false` for `--no-check`. Replies with a decision, after any check. */
  async "POST /v1/runs/:id/accept"(call) {
    const into = call.optionalText("into");
    const catalogFor = () => call.server.config.catalog;
    const checking = call.flag("check") === false ? null : { catalogFor };
    const [result] = await accept(call.server.store, [call.run().id], { into, checking, catalogFor });
    if (result instanceof UserError) throw result;
    return result;
  },
  /** As `reject`. Takes `message`, and replies with a decision. */
  "POST /v1/runs/:id/reject": async (call) =>
    reject(call.server.store, (await currentRun(call)).id, () => call.server.config.catalog, call.text("message", "")),
  /** As `reply`, but in serve. Takes `message` and `queue`, and replies at once with the new run, or the one that the message waits with. */
  async "POST /v1/runs/:id/reply"(call) {
    const message = call.text("message");
    const fire: typeof rerun = call.flag("queue")
      ? (tx, harness, id) => queueReply(tx, harness, id, { from: "user", text: message })
      : (tx, harness, id) => reply(tx, harness, id, message);
    return runView(await followUp(call.server, call.run(), fire));
  },
  /** As `rerun`, but in serve. Replies at once with the new run. */
  "POST /v1/runs/:id/rerun": async (call) => runView(await followUp(call.server, call.run(), rerun)),
  /** As `publish`, but in serve. Replies at once with the new run. */
  "POST /v1/runs/:id/publish": async (call) => runView(await followUp(call.server, call.run(), publish)),

  /** Replies with each profile's `name`, `description`, `harnesses`, `autostart` and `active`. */
  "GET /v1/profiles": ({ server }) => profileViews(server.config.catalog.main.profiles, server.residents.profile),
  /** As `use-profile`. Replies with the harnesses that it started or stopped. */
  "POST /v1/profiles/:name/use": async (call) => call.server.views(await useProfile(call.server, call.profile())),
  /** As `up`. Takes `file`, an absolute path, and replies with the project's harnesses. */
  "POST /v1/up": async (call) => call.server.views(await projectUp(call.server, call.text("file"))),
  /** As `down`. Takes `file`, as the status gives it, and replies with the names of the project's harnesses. */
  "POST /v1/down": async (call) => (await projectDown(call.server, call.text("file"))).map((harness) => harness.name),

  /** Loads the config again. Replies as `validate --json`. */
  "POST /v1/reload"({ server }): Validation {
    server.reload({ asked: true });
    const { problems } = server.config;
    return { ok: !problems.some(isError), problems: problems.map(problemView) };
  },
  /** Replies with the status, then stops serve. Takes `keep_runs`. */
  "POST /v1/shutdown"(call) {
    const keepRuns = call.flag("keep_runs") || undefined;
    // Later, so that this reply gets out first.
    setTimeout(() => call.server.stop({ keepRuns }), 20);
    return call.server.status();
  },

  /** Replies with the metrics, as Prometheus text. */
  "GET /metrics": ({ server }) => metricsResponse(server.transactor),
};

const NAMED = /^(\/v1\/(harnesses|profiles|runs)\/)([^/]+)/;

export async function respond(server: Server, request: Request): Promise<Response> {
  try {
    const { pathname, searchParams } = new URL(request.url);
    const [, , kind, name = ""] = NAMED.exec(pathname) ?? [];
    const handler = ROUTES[`${request.method} ${pathname.replace(NAMED, kind === "runs" ? "$1:id" : "$1:name")}`];
    if (!handler) throw new NotFound(`there is no route ${request.method} ${pathname}`);
    const result = await handler(
      new Call(server, decodeURIComponent(name), searchParams, await readRequestText(request)),
    );
    return result instanceof Response ? result : Response.json(result);
  } catch (error) {
    return Response.json({ error: messageOf(error) } satisfies ErrorReply, { status: httpStatusFor(error) });
  }
}

function httpStatusFor(error: unknown): number {
  if (error instanceof NotFound) return 404;
  if (error instanceof Refused) return 409;
  if (error instanceof TooLarge) return 413;
  if (error instanceof UsageError || error instanceof URIError) return 400;
  return error instanceof UserError || codeOf(error) === "ERR_SQLITE_ERROR" ? 503 : 500;
}
