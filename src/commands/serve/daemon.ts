import { oneLine } from "../../text/plain.ts";
import { localTime, relativeTime } from "../../text/time.ts";
import { serveStatus, stopServe } from "../client/daemon.ts";
import { print, printJson, say } from "../print/output.ts";
import { sayProblems } from "../print/problems.ts";
import { facts } from "../print/table.ts";
import { type Context, EXIT } from "../program/context.ts";

export async function daemonStatus({ locations, json }: Context): Promise<number> {
  const status = await serveStatus(locations);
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

export async function daemonStop({ locations, json }: Context, options: { keepRuns?: boolean }): Promise<number> {
  const pid = await stopServe(locations, options);
  if (json) printJson({ serving: false, pid });
  else print(`serve (pid ${pid}) has stopped`);
  return EXIT.ok;
}
