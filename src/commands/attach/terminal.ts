import type { Locations } from "../../config/locations.ts";
import { isTerminal, writeAll } from "../../platform/terminal.ts";
import { UsageError, UserError } from "../../text/errors.ts";
import { shellWords } from "../../text/plain.ts";
import type { ScreenView } from "../../view/screen-view.ts";
import { askServe, harnessRoute, NOT_RUNNING } from "../client/control.ts";
import { ENTER, LEAVE } from "./painter.ts";
import { type EndReason, Viewer } from "./viewer.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/**
 * Gives this terminal to a resident until the user detaches or the resident ends, and leaves the terminal as it was found.
 * Throws a `UserError` when it is not running, or serve goes away. `onEnd` is told why it ended.
 */
export async function attachTo(
  { socket }: Pick<Locations, "socket">,
  name: string,
  { readOnly = false, onEnd }: { readOnly?: boolean; onEnd?(why: EndReason): void } = {},
): Promise<void> {
  const first = await askServe<ScreenView>(socket, "GET", `${harnessRoute(name)}/screen`);
  if (!first) throw new UserError(NOT_RUNNING);
  if (first.state === "stopped" || first.state === "failed") {
    const [start, logs] = ["start", "logs"].map((verb) => shellWords(["harness", verb, name]));
    throw new UserError(`"${name}" is not running. \`${start}\` starts it; \`${logs}\` has what it printed`);
  }
  if (!isTerminal(0) || !isTerminal(1))
    throw new UsageError("attach needs a terminal. `harness logs --follow` does not");

  const viewer = new Viewer(socket, name, readOnly);
  const restoreTerminal = takeTerminal(viewer);
  const why = await viewer.watch().finally(restoreTerminal);
  onEnd?.(why);
}

/** Returns a function that undoes it. */
function takeTerminal(viewer: Viewer): () => void {
  const { stdin } = process;
  const wasRaw = stdin.isRaw;
  const decoder = new TextDecoder();
  const onKeys = (keys: Uint8Array | string): void =>
    viewer.press(typeof keys === "string" ? keys : decoder.decode(keys, { stream: true }));
  const restore = (): void => {
    // Once the terminal has gone, there is nothing to restore, and trying throws.
    if (writeAll(1, LEAVE)) stdin.setRawMode(wasRaw);
  };
  const listeners: [NodeJS.EventEmitter, string, Parameters<NodeJS.EventEmitter["on"]>[1]][] = [
    [stdin, "data", onKeys],
    [stdin, "end", () => viewer.end("signalled")],
    [stdin, "error", () => viewer.end("signalled")],
    [process.stdout, "resize", () => viewer.resized()],
    [process, "exit", restore],
  ];
  for (const name of SIGNALS) listeners.push([process, name, () => viewer.end("signalled")]);

  stdin.setRawMode(true);
  for (const [source, event, listener] of listeners) source.on(event, listener);
  stdin.resume();
  writeAll(1, ENTER);
  return () => {
    for (const [source, event, listener] of listeners) source.off(event, listener);
    stdin.pause();
    restore();
  };
}
