/** What the list's keys do to the selected harness. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, resolve } from "node:path";
import { alreadyOpen, prepareHere, queue } from "../commands/add.ts";
import { attachTo } from "../commands/attach/attach.ts";
import { askServe, tellHarness } from "../commands/client/control.ts";
import { isServed } from "../commands/client/survey.ts";
import { openWorkspace } from "../commands/client/workspace.ts";
import { changePauses } from "../commands/pause.ts";
import { startInBackground } from "../commands/run/background.ts";
import { runJob } from "../commands/run/run.ts";
import { cancelRuns } from "../commands/stop.ts";
import { triggerServed } from "../commands/trigger.ts";
import { HarnessEdit } from "../config/edit/harness.ts";
import { ONLY_ADDED } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { makePrivateFolder } from "../platform/files.ts";
import { abbreviateHome, expandHome } from "../platform/paths.ts";
import { harnessNamed } from "../queue/backlog.ts";
import { UserError } from "../text/errors.ts";
import { noColour } from "../text/paint.ts";
import { plural } from "../text/words.ts";
import { settingsInWords } from "../view/added-wording.ts";
import type { HarnessView } from "../view/harness-view.ts";
import { lastRealRun, resultLine } from "../view/wording.ts";
import type { App, Session } from "./app.ts";
import { writeAndApprove } from "./form/write.ts";
import { openResidentLog, openRunLog } from "./logs.ts";
import { ParamsPrompt } from "./params.ts";

/** Refreshes the list first, so that the message never runs ahead of what the list shows. */
async function report({ app, live }: Session, done: string): Promise<void> {
  await live.refresh();
  app.say(done);
}

export const isBacklog = ({ live }: Session, { name }: HarnessView): boolean => live.store?.backlogs.has(name) ?? false;

export function editFor(session: Session, view: HarnessView): HarnessEdit {
  if (isBacklog(session, view)) throw new UserError(`"${view.name}" ${ONLY_ADDED}`);
  return HarnessEdit.of(session.locations, view);
}

export function addTask(session: Session, here = process.cwd()): void {
  const { app, locations } = session;
  const add = async ({ task = "", folder = here }): Promise<void> => {
    const prepared = await prepareHere(locations, { texts: [task], folder: resolve(expandHome(folder)) });
    const { addition, notes, unconfinable } = prepared;
    const { added } = await app.beforeExit(queue(locations, prepared));
    const done = added.map(({ task, isNew }) => (isNew ? `Added run ${task.run.id}` : alreadyOpen(task)));
    const lines = [...done, unconfinable, ...settingsInWords(addition.harness, addition.settings), ...notes];
    await report(session, lines.filter(Boolean).join(" · "));
  };
  app.open(new ParamsPrompt(app, "Add a task", { task: "", folder: abbreviateHome(here) }, add, { verb: "add" }));
}

export async function run(session: Session, view: HarnessView): Promise<void> {
  const { app } = session;
  if (view.error) throw new UserError(`"${view.name}" cannot run: ${view.error}`);
  if (view.mode === "resident") {
    const order = async (verb: "start" | "restart"): Promise<void> =>
      report(session, `${view.name}: ${(await tellHarness(session.locations.socket, view.name, verb)).state}`);
    return view.state === "running" ? app.confirm(`Restart "${view.name}"?`, () => order("restart")) : order("start");
  }
  if (!Object.values(view.params).includes("")) return runOnce(session, view);
  app.open(new ParamsPrompt(app, `Run ${view.name} with`, view.params, (set) => runOnce(session, view, set)));
}

async function runOnce(session: Session, view: HarnessView, set?: Record<string, string>): Promise<void> {
  const { app, live, locations } = session;
  if (live.survey && isServed(live.survey, view)) {
    const run = await triggerServed(locations, view.name, { set });
    // Not "running": the message may still be on screen when the run has ended.
    const result = run.outcome === "running" ? `started run ${run.id}` : resultLine(run, noColour);
    return report(session, `${view.name}: ${result}`);
  }
  app.say(`${view.name}: starting without serve; the run goes on if you quit`);
  await app.beforeExit(startInBackground(locations, runJob(locations, view.name, set)));
}

export function stop(session: Session, view: HarnessView): void {
  const { app } = session;
  const isResident = view.mode === "resident";
  const count = view.active_runs.length;
  const hint = view.events?.waiting || view.events?.later[0] ? "; `harness stop --queued` cancels what waits" : "";
  if (isResident ? view.state === "stopped" : !view.active_run) app.say(`"${view.name}" is not running${hint}`);
  else
    app.confirm(`Stop ${count > 1 ? `all ${count} runs of ` : ""}"${view.name}"?`, async () => {
      app.say(`${view.name}: stopping…`);
      await (isResident ? tellHarness(session.locations.socket, view.name, "stop") : cancel(session, view.name));
      await report(session, `${view.name}: stopped`);
    });
}

/** Stops one run, or cancels one waiting event, and leaves the harness's others alone. */
export function stopRun(session: Session, { id, harness, endedAt }: Pick<Run, "id" | "harness" | "endedAt">): void {
  const { app } = session;
  if (endedAt !== null) app.say(`Run ${id} has ended already`);
  else
    app.confirm(`Stop run ${id}?`, async () => {
      app.say(`Run ${id}: stopping…`);
      await cancel(session, harness, id);
      app.say(`Run ${id}: stopped`);
    });
}

function cancel({ locations }: Session, name: string, run?: number): Promise<Run[]> {
  const workspace = openWorkspace(locations);
  return cancelRuns(workspace, name, { run }).finally(() => workspace.store.close());
}

export async function pause(session: Session, view: HarnessView): Promise<void> {
  if (view.mode === "resident") throw new UserError("a resident has no schedule to pause; s stops it");
  const { catalog, store } = openWorkspace(session.locations);
  const harness = harnessNamed(catalog, store, view.name);
  store.close();
  if (!harness) throw new UserError(`"${view.name}" cannot be read from the config as it is now; mend that first`);
  const [toggled] = await changePauses(session.locations, catalog, [harness], "toggle");
  return report(session, `${view.name}: ${toggled?.change === "paused" ? "paused" : "resumed"}`);
}

/** Attaches to a running resident. For any other harness, opens the log. */
export async function enter(session: Session, view: HarnessView): Promise<void> {
  if (!isAttachable(view)) return showLog(session, view);
  await session.app.releaseTerminal(() => attachTo(session.locations, view.name));
}

export const isAttachable = ({ mode, state }: HarnessView): boolean =>
  mode === "resident" && (state === "running" || state === "restarting");

export function showLog(session: Session, view: HarnessView): void {
  const { app, live } = session;
  if (view.mode === "resident") {
    openResidentLog(session, view.name);
    return;
  }
  const shown = view.active_run?.outcome === "running" ? view.active_run : (lastRealRun(view) ?? view.active_run);
  const record = shown && live.store?.runs.get(shown.id);
  if (record) openRunLog(session, record);
  else app.say(`"${view.name}" has not run yet`);
}

export async function editFile(session: Session, path: string): Promise<void> {
  await openInEditor(session.app, path);
  await session.live.refresh();
}

/** Opens a file in the user's editor, and waits for that to end. */
async function openInEditor(app: App, path: string): Promise<void> {
  const editor = process.env.VISUAL || process.env.EDITOR || "vi";
  makePrivateFolder(dirname(path));
  // By convention the variable is shell code, such as `code --wait`. The path is not.
  const [code] = await app.releaseTerminal(() =>
    once(spawn("/bin/sh", ["-c", `${editor} "$1"`, "sh", path], { stdio: "inherit" }), "exit"),
  );
  if (code === 127) throw new UserError(`the editor "${editor}" was not found. Set EDITOR to one that is installed`);
  if (code) throw new UserError(`the editor "${editor}" exited with code ${code}`);
}

export function remove(session: Session, view: HarnessView): void {
  const edit = editFor(session, view);
  if (view.active_run || isAttachable(view)) throw new UserError(`"${view.name}" is running; s stops it first`);
  const followers = session.live.survey?.harnesses.filter(({ events }) =>
    events?.sources.includes(`after.${view.name}`),
  );
  if (followers?.length) {
    const names = followers.map(({ name }) => `"${name}"`).join(", ");
    throw new UserError(
      `"${view.name}" cannot be deleted while it is in the after of ${names}. Edit or delete that first`,
    );
  }
  const waiting = (view.events?.waiting?.count ?? 0) + (view.events?.later.length ?? 0);
  const cost = waiting > 0 ? `That cancels ${plural(waiting, "queued run")}. ` : "";
  session.app.confirm(
    `Delete "${view.name}" from ${abbreviateHome(edit.file)}? ${cost}Its history stays.`,
    async () => {
      edit.delete(writeAndApprove(session.locations));
      await applyEdit(session, edit, `Deleted "${view.name}"`);
    },
  );
}

/** Has serve reload at once after a saved edit, unless `watch_config` is off. */
export async function applyEdit(session: Session, edit: HarnessEdit, done: string): Promise<void> {
  if (edit.isWatched) await askServe(session.locations.socket, "POST", "/v1/reload");
  const isPending = !edit.isWatched && session.live.survey?.status;
  await report(session, isPending ? `${done}; \`harness reload\` applies it` : done);
}
