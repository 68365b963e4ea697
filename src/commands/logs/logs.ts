import { Option } from "@commander-js/extra-typings";
import { refresh } from "../../changes/refresh.ts";
import type { Locations } from "../../config/locations.ts";
import type { Run } from "../../model/run.ts";
import { statOf } from "../../platform/files.ts";
import { isTerminal, writeAll } from "../../platform/terminal.ts";
import { recordOf } from "../../queue/lookup.ts";
import { Store } from "../../store/store.ts";
import { UsageError, UserError } from "../../text/errors.ts";
import { plain } from "../../text/plain.ts";
import { runView } from "../../view/run-view.ts";
import { activityLines, resultLine } from "../../view/wording.ts";
import { recordedName } from "../client/history.ts";
import { paint, print, printJson, printJsonLine, say } from "../print/output.ts";
import { wholeNumber } from "../program/option-values.ts";
import { type Context, EXIT, type Kit } from "../program/verb.ts";
import { type ReadOptions, type ResidentLog, residentChunks } from "./resident-log.ts";
import { RunLog, type SentPrompts } from "./run-log.ts";

type LogsOptions = LogChoice & ReadOptions;

export function declare({ verb, act }: Kit): void {
  verb("logs", "what a run did, or a harness printed", "nightly --follow", "42 --prompt")
    .argument("<name-or-run>", "a harness, or a run's number")
    .option("--run <run>", "this run instead of the latest that was not skipped", wholeNumber(1))
    .option("-f, --follow", "go on until the run ends")
    .option("-n, --lines <count>", "only the last lines", wholeNumber(0))
    .option("--raw", "the output as the program wrote it")
    .addOption(new Option("--prompt", "the prompt that was sent").conflicts(["raw", "follow", "lines"]))
    .action(act(logs));
}

export async function logs({ locations, json }: Context, name: string, options: LogsOptions): Promise<number> {
  const log = await openLog(locations, name, options);
  if (log instanceof RunLog && options.run === undefined && name !== String(log.run.id)) sayOthers(log);
  if (!(log instanceof RunLog)) await showResident(log, json, options);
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
  else print(resultLine(runView(latest), paint));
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
  for await (const chunk of residentChunks(log, options)) if (!show(chunk)) break;
}

interface LogChoice {
  /** This run instead of the latest. */
  run?: number;
  /** Whether the run's prompt is what is wanted. */
  prompt?: boolean;
}

/** The log that a typed name means: that of one run of a one-shot, or a resident's. A number that names no harness is a run. */
async function openLog(locations: Locations, name: string, choice: LogChoice): Promise<RunLog | ResidentLog> {
  const store = Store.peek(locations.state);
  const harness = await recordedName(name, store, locations).catch((error) => {
    if (error instanceof UsageError && /^\d+$/.test(name) && choice.run === undefined) return undefined;
    throw error;
  });
  const logOf = async ({ id, review }: Run): Promise<RunLog> => {
    if (review === "waiting") await refresh(store, { id });
    return new RunLog(store, recordOf(store, id));
  };
  if (harness === undefined) return logOf(recordOf(store, Number(name)));
  if (!(await isResident(harness, store, locations))) return logOf(chooseRun(store, harness, choice.run));

  if (choice.run !== undefined || choice.prompt)
    throw new UsageError(`"${harness}" is a resident, which has no runs and no prompt`);
  const paths = store.residentLogs(harness);
  if (!statOf(paths.text)) throw new UserError(`"${harness}" has not run yet`);
  return paths;
}

/** The config is read only for a name that has both runs and a resident's log, because its harness changed its kind. */
async function isResident(harness: string, store: Store, locations: Locations): Promise<boolean> {
  if (!statOf(store.residentLogs(harness).text)) return store.residents.names().includes(harness);
  if (store.runs.list({ harness, limit: 1 }).length === 0) return true;
  return (await import("../client/workspace.ts")).openWorkspace(locations).catalog.get(harness)?.mode === "resident";
}

/** With no `id`: the run under way, else the last that did something, else whatever there is. */
function chooseRun(store: Store, harness: string, id: number | undefined): Run {
  if (id !== undefined) {
    const run = store.runs.get(id);
    if (run?.harness === harness) return run;
    throw new UserError(`"${harness}" has no run ${id}. \`harness runs\` lists them`);
  }
  const { runs } = store;
  const run =
    [...runs.active(harness), runs.lastRealOf(harness)].find((each) => each?.hasFolder) ??
    runs.withFolder(harness, 1)[0] ??
    runs.list({ harness, limit: 1, withoutLines: true })[0];
  if (!run) throw new UserError(`"${harness}" has not run yet`);
  return run;
}
