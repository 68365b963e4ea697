import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { join, resolve } from "node:path";
import { programOf } from "../agents/invocation.ts";
import { type AgentKind, adapterOf } from "../agents/kinds.ts";
import { addUser, enter, type Leaving, leave } from "../changes/open.ts";
import { refresh } from "../changes/refresh.ts";
import { agentsOf } from "../config/model.ts";
import { GIT_LOCATION_VARIABLES } from "../git/git.ts";
import { inheritedEnvironment, requireExecutable } from "../platform/executable.ts";
import { statOf } from "../platform/files.ts";
import { recordOf, taskOf } from "../queue/lookup.ts";
import { readPlan } from "../run/plan.ts";
import type { Opening } from "../store/openings.ts";
import type { Store } from "../store/store.ts";
import { oneLine, shellWords } from "../text/plain.ts";
import { runView } from "../view/run-view.ts";
import { withStore } from "./client/history.ts";
import { printJson, say } from "./print/output.ts";
import { runNumber } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("open", "work by hand on a run's branch, in a worktree of its own", "412", "412 -- npm test")
    .argument("<run>", "a run's number", runNumber)
    .argument("[command...]", "a program and its arguments, after --, in place of your shell")
    .action(act(open));
}

function open({ locations, json }: Context, id: number, command: string[]): Promise<number> {
  return withStore(locations, async (store) => {
    // A worktree that a kill has left is entered as it is, with its dependencies and its index.
    if (!store.openings.get(recordOf(store, id).task)) await refresh(store, { id });
    const opening = await enter(store, id);
    for (const line of welcome(store, opening)) say(oneLine(line));
    const code = await runInside(store, opening, command).finally(async () =>
      say(oneLine(farewell(opening, await leave(store, opening.task)))),
    );
    if (json) printJson(runView(recordOf(store, opening.run)));
    return code;
  });
}

function welcome(store: Store, { run, site }: Opening): string[] {
  const setup = readPlan(store.runFolder(run))?.harness.worktree?.setup;
  const resume = resumeCommand(store, run);
  return [
    `Run ${run} is open in ${site.path}. What you leave there is committed to ${site.branch}.`,
    // It would run the agent's files, such as an install script, with no sandbox and unasked.
    ...(setup ? [`Its set-up has not been run: ${shellWords(setup)}`] : []),
    ...(resume ? [`To go on with the agent's session: ${resume}`] : []),
  ];
}

/** Undefined where there is no session, or none on this machine. */
function resumeCommand(store: Store, opened: number): string | undefined {
  const {
    id,
    agent: kind,
    sessionId,
    runner,
  } = recordOf(store, taskOf(store, recordOf(store, opened)).workedRun ?? opened);
  const adapter = adapterOf(kind as AgentKind);
  if (!adapter?.resumes || !sessionId || runner) return undefined;
  const folder = store.runFolder(id);
  const harness = readPlan(folder)?.harness;
  const agent = harness && agentsOf(harness).find((each) => each.kind === kind);
  // A confined opencode has a database of its own.
  const database = join(folder.transcripts, sessionId, "opencode.db");
  const env = statOf(database) ? ["env", `OPENCODE_DB=${database}`] : [];
  return shellWords([...env, agent ? programOf(agent) : adapter.executable, ...adapter.resumes.byHand(sessionId)]);
}

/** Returns the exit status of the command, or of the user's shell. */
async function runInside(store: Store, { task, site }: Opening, command: string[]): Promise<number> {
  const cwd = resolve(site.path, statOf(join(site.path, site.prefix)) ? site.prefix : "");
  const inherited = Object.entries(inheritedEnvironment()).filter(([name]) => !GIT_LOCATION_VARIABLES.includes(name));
  const env = { ...Object.fromEntries(inherited), PWD: cwd };
  const [program = process.env.SHELL || "sh", ...args] = command;
  const executable = requireExecutable(program, env, cwd);
  // The terminal sends these to the child itself, and the edits are saved only if this process outlives it.
  for (const signal of ["SIGINT", "SIGQUIT"]) process.on(signal, () => {});
  // A shell that is in use ignores SIGTERM.
  for (const signal of ["SIGTERM", "SIGHUP"] as const)
    process.on(signal, () => child.kill(command.length > 0 ? signal : "SIGHUP"));
  const child = spawn(executable, args, { cwd, env, stdio: "inherit" });
  const [[code, signal]] = await Promise.all([once(child, "exit"), child.pid && addUser(store, task, child.pid)]);
  return code ?? (signal ? 128 + constants.signals[signal as NodeJS.Signals] : EXIT.failure);
}

function farewell({ run, site }: Opening, leaving: Leaving): string {
  if (leaving.is === "in use")
    return `Run ${run} is still open in another shell. Your edits are committed when that ends.`;
  const ignored = leaving.ignoredIn ? ` The files that git ignores are kept in ${leaving.ignoredIn}.` : "";
  const edits = `Your edits are on ${site.branch}: \`harness diff ${run}\` shows the whole change.`;
  return (leaving.hasEdits ? edits : "Nothing was changed.") + ignored;
}
