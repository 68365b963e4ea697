import { advice } from "../../alerts/raise.ts";
import type { Locations } from "../../config/locations.ts";
import { isTerminal, writeAll } from "../../platform/terminal.ts";
import { UsageError, UserError } from "../../text/errors.ts";
import { oneLine } from "../../text/plain.ts";
import type { ScreenView } from "../../view/screen-view.ts";
import { countRunning } from "../../view/wording.ts";
import { askServe, harnessRoute, NOT_RUNNING } from "../client/control.ts";
import { pick } from "../client/names.ts";
import { survey } from "../client/survey.ts";
import { logs } from "../logs/logs.ts";
import { printJson, say } from "../print/output.ts";
import { type Context, EXIT, type Kit } from "../program/verb.ts";
import { ENTER, LEAVE } from "./painter.ts";
import { type EndReason, Viewer } from "./viewer.ts";

const ENDINGS: Record<EndReason, { words: string; code: number }> = {
  detached: { words: "goes on running", code: EXIT.ok },
  signalled: { words: "goes on running", code: EXIT.cancelled },
  stopped: { words: "has stopped", code: EXIT.ok },
  failed: { words: "has failed", code: EXIT.failure },
};

export function declare({ verb, act }: Kit): void {
  verb("attach", "use a resident's terminal (Ctrl-] detaches), or follow a run", "assistant", "assistant --ro")
    .argument("<name>", "a harness")
    .option("--ro", "only watch: send no keys, and leave its size alone")
    .action(act(attach));
}

async function attach(context: Context, name: string, options: { ro?: boolean }): Promise<number> {
  const { harnesses, project } = await survey(context.locations);
  const view = pick(name, harnesses, project?.name);
  if (view.mode === "oneshot") {
    if (!view.active_run) {
      throw new UserError(`"${view.name}" is not running. \`${advice("logs", view.name)}\` shows its last run`);
    }
    return logs(context, view.name, {
      run: countRunning(view) > 1 ? undefined : view.active_run.id,
      follow: true,
    });
  }
  const why = await attachTo(context.locations, view.name, options.ro);
  if (context.json) printJson({ name: view.name, ended: why });
  else say(`Detached; ${oneLine(view.name)} ${ENDINGS[why].words}.`);
  return ENDINGS[why].code;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/**
 * Gives this terminal to a resident until the user detaches or the resident ends, and leaves the terminal as it was found.
 * Throws a `UserError` when it is not running, or serve goes away.
 */
export async function attachTo({ socket }: Locations, name: string, readOnly = false): Promise<EndReason> {
  const first = await askServe<ScreenView>(socket, "GET", `${harnessRoute(name)}/screen`);
  if (!first) throw new UserError(NOT_RUNNING);
  if (first.state === "stopped" || first.state === "failed") {
    const [start, show] = ["start", "logs"].map((verb) => advice(verb, name));
    throw new UserError(`"${name}" is not running. \`${start}\` starts it; \`${show}\` has what it printed`);
  }
  if (!isTerminal(0) || !isTerminal(1))
    throw new UsageError("attach needs a terminal. `harness logs --follow` does not");

  const viewer = new Viewer(socket, name, readOnly);
  const restoreTerminal = takeTerminal(viewer);
  return viewer.watch().finally(restoreTerminal);
}

/** Puts the terminal in raw mode for the viewer, and returns a function that restores it. */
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
