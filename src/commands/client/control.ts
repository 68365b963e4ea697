import type { Locations } from "../../config/locations.ts";
import { fetchFromSocket } from "../../platform/socket.ts";
import { type ErrorReply, PROTOCOL, type ServeStatus } from "../../serve/protocol.ts";
import { SECOND } from "../../text/duration.ts";
import { UserError } from "../../text/errors.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import type { SourceView } from "../../view/source-view.ts";

const TIMEOUT_MS = 30 * SECOND;

export const NOT_RUNNING = "serve is not running. Start it with `harness serve`";

export const HOW_TO_RESTART =
  "Run `harness service install` again; or `harness daemon stop --keep-runs`, then `harness serve`.";

/** What an upgrade needs works with the serve of any release. */
const LASTING_ROUTES = ["/v1/status", "/v1/shutdown"];

export class OtherRelease extends UserError {}

/** Whether the last reply came from a serve of this release. */
let isSameRelease = false;

/** `/v1/harnesses/NAME`, with the slash of a project's harness escaped. */
export const harnessRoute = (name: string): string => `/v1/harnesses/${encodeURIComponent(name)}`;

/** The control API's reply, or undefined when serve is not running. A refusal is thrown as a `UserError`. */
export async function askServe<Reply>(
  socket: string,
  method: "GET" | "POST",
  route: string,
  body?: object,
  cancel?: AbortSignal,
): Promise<Reply | undefined> {
  const needsSameRelease = !LASTING_ROUTES.includes(route);
  const refuseOtherRelease = (): void => {
    if (needsSameRelease && !isSameRelease)
      throw new OtherRelease(`serve is of another release of Harness, and has to be restarted. ${HOW_TO_RESTART}`);
  };
  // An order must be refused before it is sent, or it would have been carried out all the same.
  if (method === "POST" && needsSameRelease && !isSameRelease) {
    if (!(await askServe(socket, "GET", "/v1/status", undefined, cancel))) return undefined;
    refuseOtherRelease();
  }
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const init = {
    method,
    body: body && JSON.stringify(body),
    signal: cancel ? AbortSignal.any([cancel, timeout]) : timeout,
  };
  const response = await fetchFromSocket(socket, route, init).catch(() => {
    throw new UserError(`serve is not answering on ${socket}; is it suspended?`);
  });
  if (!response) return undefined;
  isSameRelease = response.headers.get(PROTOCOL.header) === PROTOCOL.value;
  refuseOtherRelease();
  const reply: unknown = await response.json();
  if (response.ok) return reply as Reply;
  throw new UserError((reply as ErrorReply).error, response.status === 400 || response.status === 404 ? 2 : 1);
}

/** The sources of events as serve finds them. Undefined when it is not running. */
export const servedSources = (socket: string, cancel?: AbortSignal): Promise<SourceView[] | undefined> =>
  askServe(socket, "GET", "/v1/triggers", undefined, cancel);

/** A POST that throws when serve is not running. */
export async function tellServe<Reply>(socket: string, route: string, body?: object): Promise<Reply> {
  const reply = await askServe<Reply>(socket, "POST", route, body);
  if (reply === undefined) throw new UserError(NOT_RUNNING);
  return reply;
}

/** Undefined when serve is not running. */
export function serveStatus({ socket }: Locations): Promise<ServeStatus | undefined> {
  return askServe(socket, "GET", "/v1/status");
}

/** Returns the harness's state once the order has been carried out. */
export const tellHarness = (socket: string, name: string, order: "start" | "stop" | "restart"): Promise<HarnessView> =>
  tellServe(socket, `${harnessRoute(name)}/${order}`);
