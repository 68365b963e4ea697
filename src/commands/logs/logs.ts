import { isTerminal, writeAll } from "../../platform/terminal.ts";
import { plain } from "../../text/plain.ts";
import { runView } from "../../view/run-view.ts";
import { activityLines, resultOf } from "../../view/wording.ts";
import { paint, print, printJson, printJsonLine, say } from "../print/output.ts";
import { type Context, EXIT } from "../program/context.ts";
import { type LogChoice, openLog } from "./open.ts";
import type { ReadOptions, ResidentLog } from "./resident-log.ts";
import type { RunLog, SentPrompts } from "./run-log.ts";

type LogsOptions = LogChoice & ReadOptions;

export async function logs({ locations, json }: Context, name: string, options: LogsOptions): Promise<number> {
  const log = await openLog(locations, name, options);
  if (log.kind === "run" && options.run === undefined && name !== String(log.run.id)) sayOthers(log);
  if (log.kind === "resident") await showResident(log, json, options);
  else if (options.prompt) showPrompts(log.sentPrompts(), json);
  else await showRun(log, json, options);
  return EXIT.ok;
}

function sayOthers(log: RunLog): void {
  const others = log.othersRunning().map((run) => run.id);
  if (others.length > 0) say(`This is run ${log.run.id}. Also under way: ${others.join(", ")}; --run chooses one.`);
}

async function showRun(log: RunLog, json: boolean, { raw, lines, follow }: ReadOptions): Promise<void> {
  if (log.isPruned) say(`The logs of run ${log.run.id} are no longer kept; see keep_runs.`);
  let limit = lines;
  const showNewLines = (final = false): void => {
    const fresh = raw ? rawLines(log, final) : readableLines(log, json);
    const shown = limit === undefined ? fresh : fresh.slice(Math.max(0, fresh.length - limit));
    // `--lines` applies only to what was there at the start.
    limit = undefined;
    if (!print(shown)) process.exit(EXIT.ok);
  };
  const latest = follow ? await log.follow(showNewLines) : log.run;
  showNewLines(true);
  if (raw) return;
  if (json) printJsonLine({ type: "run", run: runView(latest) });
  else print(resultOf(runView(latest), paint));
}

function readableLines(log: RunLog, json: boolean): string[] {
  return log.readActivity().flatMap((activity) => (json ? JSON.stringify(activity) : activityLines(activity, paint)));
}

/** Each process's stdout in turn. Its stderr goes to stderr. */
function rawLines(log: RunLog, final: boolean): string[] {
  return log.readOutput(final).flatMap(({ stdout, stderr }) => {
    writeAll(2, isTerminal(2) ? plain(stderr) : stderr);
    const text = isTerminal(1) ? plain(stdout) : stdout;
    return text === "" ? [] : text.replace(/\n$/, "").split("\n");
  });
}

function showPrompts({ isLoop, prompts }: SentPrompts, json: boolean): void {
  if (json) printJson(prompts);
  else {
    for (const { step, prompt } of prompts) {
      if (isLoop) print(paint("bold", `── ${step}`));
      writeAll(1, isTerminal(1) ? plain(prompt).replace(/\n?$/, "\n") : prompt);
    }
  }
}

async function showResident(log: ResidentLog, json: boolean, options: ReadOptions): Promise<void> {
  let unfinishedLine = Buffer.alloc(0);
  const show = (chunk: Buffer): boolean => {
    if (options.raw) return writeAll(1, isTerminal(1) ? plain(chunk.toString()) : chunk);
    const all = Buffer.concat([unfinishedLine, chunk]);
    unfinishedLine = all.subarray(all.lastIndexOf("\n") + 1);
    const texts = all.toString().split("\n").slice(0, -1);
    return json ? texts.every((text) => printJsonLine({ type: "output", text })) : print(texts);
  };
  for await (const chunk of log.chunks(options)) if (!show(chunk)) break;
}
