import { dirname, resolve } from "node:path";
import { Option } from "@commander-js/extra-typings";
import { VENDOR_KINDS } from "../agents/kinds.ts";
import { advice } from "../alerts/raise.ts";
import { openItems } from "../backlog/list.ts";
import { hasUncommitted, LONGEST_TEXT, prepare, type Wish } from "../backlog/prepare.ts";
import type { Catalog } from "../config/catalog.ts";
import type { Locations } from "../config/locations.ts";
import { confinedAmong } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import { decodeText, FileError, MIB, readText } from "../platform/files.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { isTerminal } from "../platform/terminal.ts";
import { type AddedTask, type Addition, addTasks, setFor } from "../queue/backlog.ts";
import { type Block, blockOn } from "../queue/blocked.ts";
import { parentOf } from "../queue/commands.ts";
import { Refused } from "../queue/lookup.ts";
import type { Transaction } from "../queue/transaction.ts";
import { obstacleToConfining } from "../sandbox/readiness.ts";
import { UsageError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { localTime } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { settingsInWords } from "../view/added-wording.ts";
import { taskViews } from "../view/task-details.ts";
import type { TaskView } from "../view/task-view.ts";
import { serveStatus } from "./client/control.ts";
import { openWorker } from "./client/engine.ts";
import { enclosingRun } from "./client/order.ts";
import { openWorkspace } from "./client/workspace.ts";
import { print, printJson, say, warn } from "./print/output.ts";
import { refuseOnErrors } from "./print/problems.ts";
import { when } from "./program/option-values.ts";
import { type Context, EXIT, FREE_TEXT_OUTPUT, type Kit } from "./program/verb.ts";
import { runInForeground } from "./run/run-here.ts";

export function declare({ verb, act }: Kit): void {
  verb("add", "queue a task for an agent, in this repository", '"Fix the flaky login test"', "--list TODO.md --at 11pm")
    .argument("[text...]", "what is to be done; read from stdin when left out")
    .configureOutput(FREE_TEXT_OUTPUT)
    .option("--list <file>", "a task for each open item of this Markdown list; - is stdin")
    .addOption(new Option("--now", "run it here, and show its activity").conflicts(["list", "at"]))
    .option("--at <when>", 'not before this: 11pm, "friday 18:00", "in 2h" or a date', when)
    .addOption(new Option("--agent <kind>", "which agent").choices(VENDOR_KINDS).argParser(String))
    .option("--model <model>", "the model, as that agent names it")
    .option("--no-sandbox", "do not confine it")
    .action(act(add));
}

type Flags = Pick<Wish, "agent" | "model" | "sandbox"> & { list?: string; now?: boolean; at?: number };

async function add(context: Context, words: string[], { list, now, at, ...choices }: Flags): Promise<number> {
  const { locations, json } = context;
  const prepared = await prepareHere(locations, {
    ...choices,
    folder: process.cwd(),
    texts: await textsOf(words, list),
  });
  const { addition, catalog, notes } = prepared;
  const tell = (): void => {
    say(settingsInWords(addition.harness, addition.settings).join(" · "));
    for (const note of notes) warn(oneLine(note));
  };
  if (now) {
    if (prepared.unconfinable) throw new Refused(`nothing is added, since ${prepared.unconfinable}`);
    tell();
    const fire = (tx: Transaction): Run => addByHand(tx, addition);
    return runInForeground(context, { harness: addition.harness, definitions: catalog, fire }, (task, store) =>
      taskViews([task], store, catalog, Date.now()),
    );
  }

  const { added, views, block } = await queue(locations, prepared, at);
  if (json) printJson(views);
  else print(views.map(({ last_run, title }) => (list === undefined ? `${last_run.id}` : `${last_run.id}  ${title}`)));
  for (const { task, isNew } of added) if (!isNew) say(alreadyOpen(task));
  const count = added.filter(({ isNew }) => isNew).length;
  if (count === 0) return EXIT.ok;
  say(`Added ${plural(count, "task")} to ${addition.harness.name}${at === undefined ? "" : `, for ${localTime(at)}`}.`);
  tell();
  if (prepared.unconfinable) warn(`It waits, since ${prepared.unconfinable}`);
  if (block && at === undefined) warn(oneLine(`It waits: ${block.message}.`));
  // A serve that hangs must not make an add that has been made look as if it had failed.
  if (!(await serveStatus(locations).catch(() => true)))
    warn("serve is not running. `harness serve` works through the tasks.");
  return EXIT.ok;
}

export const alreadyOpen = ({ run, input }: AddedTask["task"]): string =>
  `"${input.title}" is open already: \`${advice("describe", run.id)}\``;

function addByHand(tx: Transaction, addition: Addition): Run {
  const parent = parentOf(tx.store, { parent: enclosingRun() });
  const [{ task, isNew }] = addTasks(tx, addition, { trigger: "manual", whenBlocked: "skip", parent }) as [AddedTask];
  if (!isNew) throw new Refused(alreadyOpen(task));
  return task.run;
}

async function textsOf(words: string[], list: string | undefined): Promise<string[]> {
  if (list !== undefined && words.length > 0) throw new UsageError("give the task's text or --list, and not both");
  if (words.length > 0 && words.join() !== "-") return [words.join(" ")];
  try {
    if (list === undefined) return [isTerminal(0) && words.length === 0 ? "" : await readStdin()];
    const items = openItems(list === "-" ? await readStdin() : readText(resolve(list), 8 * MIB));
    if (items.length > 0) return items;
    throw new UsageError(
      `${list === "-" ? "stdin" : list} has no item to do. An item is a line that begins with -, * or 1. and is not ticked`,
    );
  } catch (error) {
    throw error instanceof FileError
      ? new UsageError(`${list === undefined ? "the task" : "the list"} ${error.message}. ${error.remedy}`)
      : error;
  }
}

async function readStdin(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > LONGEST_TEXT)
      throw new FileError(`is over the limit of ${LONGEST_TEXT / MIB} MiB`, "stdin", "Shorten it.");
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), "stdin");
}

interface Prepared {
  addition: Addition;
  catalog: Catalog;
  /** What may surprise the user. */
  notes: string[];
  /** Why the sandbox cannot be set up, and what to do about that. */
  unconfinable: string | undefined;
}

/** As `prepare`, with the config on disk. */
export async function prepareHere(locations: Locations, wish: Wish): Promise<Prepared> {
  const workspace = openWorkspace(locations);
  const { catalog, project, served, store } = workspace;
  try {
    const isServed = project !== undefined && served.includes(project);
    refuseOnErrors([...catalog.main.problems, ...(isServed ? project.problems : [])]);
    const { warnings, checkout, ...addition } = await prepare(wish, workspace);
    const { branch } = addition.settings;
    const [isDirty, obstacle] = await Promise.all([
      hasUncommitted(checkout),
      obstacleToConfining(confinedAmong([addition.harness])),
    ]);
    const notes = [
      isDirty &&
        `The checkout has uncommitted changes, which a task does not see: it starts from what ${branch} has then.`,
      project?.tasks &&
        (!isServed || project.isChanged) &&
        `The [tasks] of ${abbreviateHome(project.path)} is not in force as it stands. \`harness up\` in ${abbreviateHome(dirname(project.path))} applies it.`,
      ...warnings,
    ].filter((note) => typeof note === "string");
    const unconfinable = obstacle && `${obstacle.fault}. ${obstacle.remedy} For one task, add it with --no-sandbox.`;
    return { addition, catalog, notes, unconfinable };
  } finally {
    store.close();
  }
}

/** Leaves the tasks for serve. */
export async function queue(
  { state }: Locations,
  { addition, catalog }: Prepared,
  at?: number,
): Promise<{ added: AddedTask[]; views: TaskView[]; block: Block | null }> {
  const { transactor } = await openWorker(state, catalog);
  const { store, transactSoon } = transactor;
  try {
    const added = await transactSoon((tx) => addTasks(tx, addition, setFor(at)));
    const tasks = added.map(({ task }) => task);
    const first = added.find(({ isNew }) => isNew);
    const block = first ? blockOn(transactor.snapshot(), addition.harness, first.task) : null;
    return { added, views: taskViews(tasks, store, catalog, Date.now()), block };
  } finally {
    store.close();
  }
}
