import type { Locations } from "../config/locations.ts";
import type { Task } from "../model/task.ts";
import { terminalWidth } from "../platform/terminal.ts";
import type { Store } from "../store/store.ts";
import { oneLine } from "../text/plain.ts";
import { truncate } from "../text/width.ts";
import { type QuotaView, quotaLines, quotaViews } from "../view/quota.ts";
import { listTasks, MOST_CLOSED, type TaskView, taskView } from "../view/task-view.ts";
import { HEADINGS, taskRows } from "../view/task-wording.ts";
import { refreshNamed, withStore } from "./client/history.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { sayCaveats } from "./print/problems.ts";
import { type AllOption, type Context, EXIT, type Kit } from "./program/verb.ts";

/** Of each harness's queued tasks, the text shows the first so many. */
const QUEUED_SHOWN = 10;

export function declare({ verb, act }: Kit): void {
  verb("tasks", "what waits for you, what runs, and what is queued and why", "", "fix --all")
    .argument("[name]", "a harness")
    .option("--all", `the latest ${MOST_CLOSED} closed tasks too`)
    .action(act(tasks));
}

async function tasks({ locations, json }: Context, name: string | undefined, { all }: AllOption): Promise<number> {
  const listing = await withStore(locations, async (store): Promise<Listing> => {
    const harness = await refreshNamed(name, store, locations);
    const listed = listTasks(store, harness, all ?? false, json ? undefined : QUEUED_SHOWN);
    return {
      tasks: await explained(listed, store, locations),
      queued: store.tasks.countQueued(harness),
      quota: quotaViews(store, Date.now()),
    };
  });
  const has = (state: TaskView["state"]): boolean => listing.tasks.some((task) => task.state === state);
  if (json) printJson(listing.tasks);
  else if (listing.tasks.length === 0) say(all ? "There are no tasks." : "No task is open.");
  else print(lines(listing));
  if (!json) print(quotaLines(listing.quota, Date.now(), paint));
  if (!json && has("waiting")) say("\n`harness describe RUN` shows a task whole, and what to type next.");
  if (has("queued")) sayCaveats(await (await import("./client/survey.ts")).survey(locations));
  return EXIT.ok;
}

/** Loading the config and the queue's rules takes longer than all the rest, and only a queued task needs them. */
async function explained(listed: Task[], store: Store, locations: Locations): Promise<TaskView[]> {
  if (listed.every((task) => task.state.is !== "queued")) return listed.map((task) => taskView(task, store));
  const { readCatalog } = await import("./client/workspace.ts");
  const { taskViews } = await import("../view/task-details.ts");
  return taskViews(listed, store, readCatalog(locations), Date.now());
}

interface Listing {
  tasks: TaskView[];
  /** How many tasks each harness has queued, listed or not. */
  queued: { harness: string; count: number }[];
  quota: QuotaView[];
}

function lines({ tasks, queued }: Listing): string[] {
  const width = (terminalWidth() ?? 80) - 2;
  const rows = taskRows(tasks, width, paint);
  const unlisted = queued
    .filter(({ count }) => count > QUEUED_SHOWN)
    .map(({ harness, count }) =>
      paint("dim", truncate(`and ${count - QUEUED_SHOWN} more of ${oneLine(harness)}`, width)),
    );
  return Object.entries(HEADINGS).flatMap(([state, heading]) => {
    const own = [...rows.filter((_, at) => tasks[at]?.state === state), ...(state === "queued" ? unlisted : [])];
    return own.length > 0 ? [paint("bold", heading), ...own.map((row) => `  ${row}`)] : [];
  });
}
