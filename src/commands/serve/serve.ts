import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readJson } from "../../platform/files.ts";
import { isLockedByOther } from "../../platform/lock.ts";
import type { ServeStatus } from "../../serve/protocol.ts";
import { SERVE_LOCK, SERVE_PID } from "../../store/migrate.ts";
import { oneLine } from "../../text/plain.ts";
import { timeAndDistance } from "../../text/time.ts";
import { serveStatus, tellServe } from "../client/control.ts";
import { print, printJson, say } from "../print/output.ts";
import { sayProblems } from "../print/problems.ts";
import { facts } from "../print/table.ts";
import { type Context, EXIT, type Kit } from "../program/verb.ts";

export function declare({ verb, act }: Kit): void {
  const command = verb(
    "serve",
    "work through tasks, schedules and events, in the foreground",
    "",
    "--json --keep-going",
  )
    .alias("daemon")
    .option("--keep-runs", "leave one-shots running when serve stops, for the next serve to adopt")
    .option("--keep-going", "start the sound harnesses even if the config has errors")
    .action(act(async (context, options) => (await import("./foreground.ts")).serve(context, options)));
  command.command("status").description("say whether serve is running; exits 1 if not").action(act(showStatus));
  command
    .command("stop")
    .description("stop serve, and wait until it has gone")
    .option("--keep-runs", "leave one-shots running, for the next serve to adopt")
    // The parent has the same flag, and parses it first.
    .action(act((context) => stopServe(context, command.opts())));
}

async function showStatus({ locations, json }: Context): Promise<number> {
  const status = await serveStatus(locations);
  if (json) printJson({ serving: status !== undefined, ...status });
  else if (!status) say("serve is not running.");
  else {
    print(
      facts([
        ["serve", `running, pid ${status.pid}, version ${status.version}`],
        ["since", timeAndDistance(status.started_at)],
        ["harnesses", `${status.harnesses}, ${status.running} running`],
        ["config", status.config],
        ["projects", status.projects.join("\n")],
        ["state", status.state_dir],
        ["socket", status.socket],
        ["store error", status.store_error && oneLine(status.store_error)],
      ]),
    );
    sayProblems(status.problems);
  }
  return status ? EXIT.ok : EXIT.failure;
}

/** Returns once serve has exited, so that another can start straight away. */
async function stopServe({ locations, json }: Context, options: { keepRuns?: boolean }): Promise<number> {
  const { socket, state } = locations;
  const { pid, state_dir } = await tellServe<ServeStatus>(socket, "/v1/shutdown", { keep_runs: options.keepRuns });
  // A serve in a container has pids and paths of its own. Its lock is in whichever of these is its state folder here.
  const folders = [dirname(socket), state, state_dir ?? state];
  const isHeld = (folder: string): boolean =>
    (readJson(join(folder, SERVE_PID)) ?? pid) === pid && isLockedByOther(join(folder, SERVE_LOCK));
  while (folders.some(isHeld)) await sleep(20);
  if (json) printJson({ serving: false, pid });
  else print(`serve (pid ${pid}) has stopped`);
  return EXIT.ok;
}
