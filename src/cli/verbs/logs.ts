import { readFileSync } from "node:fs";
import { followRun } from "../../client/follow.ts";
import type { Locations } from "../../config/locations.ts";
import { statOf } from "../../platform/files.ts";
import { LineReader } from "../../platform/line-reader.ts";
import { isTerminal, writeAll } from "../../platform/terminal.ts";
import { ActivityReader } from "../../run/activity.ts";
import { readJournal } from "../../run/journal.ts";
import type { Run } from "../../store/run.ts";
import type { RunFolder } from "../../store/run-folder.ts";
import { Store } from "../../store/store.ts";
import { UserError } from "../../text/errors.ts";
import { plain } from "../../text/plain.ts";
import { runView } from "../../view/run-view.ts";
import { activityLines, resultOf } from "../../view/wording.ts";
import { type Context, EXIT } from "../context.ts";
import { paint, print, printJson, printJsonLine, say } from "../output.ts";
import { recordedName } from "../recorded-name.ts";

export interface LogsOptions {
  run?: number;
  follow?: boolean;
  lines?: number;
  raw?: boolean;
  prompt?: boolean;
}

export async function logs({ locations, json }: Context, name: string, options: LogsOptions): Promise<number> {
  const store = Store.peek(locations.state);
  const harness = await recordedName(name, store, locations);
  if (await isResident(harness, store, locations))
    return (await import("../resident-logs.ts")).residentLogs(store.residentLogs(harness), harness, json, options);
  const run = chooseRun(store, harness, options.run);
  const folder = store.runFolder(run.id);
  if (options.prompt) return showPrompt(run, folder, json);
  if (run.startedAt !== null && !run.hasFolder) say(`The logs of run ${run.id} are no longer kept; see keep_runs.`);

  const read = options.raw ? rawLines(folder) : readableLines(folder, json);
  let { lines } = options;
  const look = (final = false): void => {
    const fresh = read(final);
    // Only what was there at first is cut down to `--lines`.
    const shown = lines === undefined ? fresh : fresh.slice(Math.max(0, fresh.length - lines));
    lines = undefined;
    if (!print(shown)) process.exit(EXIT.ok);
  };
  const latest = options.follow && run.endedAt === null ? await followRun(store, run, look) : run;
  look(true);
  if (json && !options.raw) printJsonLine({ type: "run", run: runView(latest) });
  else if (!options.raw) print(resultOf(runView(latest), paint));
  return EXIT.ok;
}

/** A name may have been a one-shot's and then a resident's, or the reverse. Only then is the config needed to tell. */
async function isResident(harness: string, store: Store, locations: Locations): Promise<boolean> {
  if (!statOf(store.residentLogs(harness).text)) return store.residents.names().includes(harness);
  if (store.runs.list({ harness, limit: 1 }).length === 0) return true;
  return (await import("../../client/workspace.ts")).openWorkspace(locations).catalog.get(harness)?.mode === "resident";
}

function chooseRun(store: Store, harness: string, id: number | undefined): Run {
  if (id !== undefined) {
    const run = store.runs.get(id);
    if (run?.harness === harness) return run;
    throw new UserError(`"${harness}" has no run ${id}. \`harness runs\` lists them`);
  }
  const run = store.runs.withFolder(harness, { limit: 1 })[0] ?? store.runs.list({ harness, limit: 1 })[0];
  if (!run) throw new UserError(`"${harness}" has not run yet`);
  return run;
}

type Read = (final: boolean) => string[];

function readableLines(folder: RunFolder, json: boolean): Read {
  const reader = new ActivityReader(folder.activity);
  return () =>
    [...reader.read()].flatMap((activity) => (json ? JSON.stringify(activity) : activityLines(activity, paint)));
}

/** Each process's stdout in turn. Its stderr goes to stderr. */
function rawLines(folder: RunFolder): Read {
  const readers = new Map<string, LineReader>();
  const rest = (path: string, fd: 1 | 2, final: boolean): string => {
    const reader = readers.get(path) ?? new LineReader(path);
    readers.set(path, reader);
    // The file has been cut down to `max_log_mb` under us.
    const size = statOf(path)?.size ?? 0;
    if (reader.offset > size) reader.seek(size);
    let text = "";
    for (let more = reader.read(final); more !== ""; more = reader.read(final)) text += more;
    return isTerminal(fd) ? plain(text) : text;
  };
  return (final) =>
    (readJournal(folder)?.steps ?? []).flatMap(({ name, exit }) => {
      const files = folder.step(name);
      writeAll(2, rest(files.stderr, 2, final || exit !== null));
      const text = rest(files.stdout, 1, final || exit !== null);
      return text === "" ? [] : text.replace(/\n$/, "").split("\n");
    });
}

/** The prompt as it was sent or, for a loop, each role's briefing. */
function showPrompt(run: Run, folder: RunFolder, json: boolean): number {
  const roles = (readJournal(folder)?.steps ?? [])
    .map(({ name }) => ({ step: name, path: folder.step(name).prompt }))
    .filter(({ path }) => statOf(path));
  const prompts = (roles.length > 0 ? roles : [{ step: "agent", path: folder.prompt }])
    .filter(({ path }) => statOf(path))
    .map(({ step, path }) => ({ step, prompt: readFileSync(path, "utf8") }));
  if (prompts.length === 0)
    throw new UserError(
      `run ${run.id} ${run.promptSha256 ? "no longer has its prompt; see keep_runs" : "was given no prompt"}`,
    );
  if (json) printJson(prompts);
  else {
    for (const { step, prompt } of prompts) {
      if (roles.length > 0) print(paint("bold", `── ${step}`));
      writeAll(1, isTerminal(1) ? plain(prompt).replace(/\n?$/, "\n") : prompt);
    }
  }
  return EXIT.ok;
}
