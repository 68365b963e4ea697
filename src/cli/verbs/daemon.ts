import { setTimeout as sleep } from "node:timers/promises";
import { askServe, tellServe } from "../../client/control.ts";
import { identify, isAlive } from "../../platform/process-table.ts";
import type { ServeStatus } from "../../serve/protocol.ts";
import { oneLine } from "../../text/plain.ts";
import { localTime, relativeTime } from "../../text/time.ts";
import { type Context, EXIT } from "../context.ts";
import { print, printJson, say } from "../output.ts";
import { sayProblems } from "../problems.ts";
import { facts } from "../table.ts";

export async function daemonStatus({ locations, json }: Context): Promise<number> {
  const status = await askServe<ServeStatus>(locations.socket, "GET", "/v1/status");
  if (json) printJson({ serving: status !== undefined, ...status });
  else if (!status) say("serve is not running.");
  else {
    const started = Date.parse(status.started_at);
    print(
      facts([
        ["serve", `running, pid ${status.pid}, version ${status.version}`],
        ["since", `${localTime(started)} (${relativeTime(started, Date.now())})`],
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

/** Returns once serve has gone, so that another can start straight away. */
export async function daemonStop({ locations, json }: Context, options: { keepRuns?: boolean }): Promise<number> {
  const { pid } = await tellServe<ServeStatus>(locations.socket, "/v1/shutdown", { keep_runs: options.keepRuns });
  const serve = identify(pid);
  while (serve && isAlive(serve)) await sleep(20);
  if (json) printJson({ serving: false, pid });
  else print(`serve (pid ${pid}) has stopped`);
  return EXIT.ok;
}
