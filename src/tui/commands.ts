import { HarnessEdit } from "../config/edit/harness.ts";
import type { HarnessView } from "../view/harness-view.ts";
import * as actions from "./actions.ts";
import type { Session } from "./app.ts";
import { Form } from "./form/form.ts";
import type { HarnessList } from "./harness-list.ts";
import { History } from "./history.ts";
import { Pager } from "./pager.ts";
import { Review } from "./review/review.ts";
import type { Binding } from "./screen.ts";
import { Tasks } from "./tasks.ts";
import { helpText, problemsText } from "./texts.ts";

interface Command extends Binding {
  help: string;
}

/** The keys of the main screen, in the order of the footer and the help. */
export function commands(session: Session, list: HarnessList): Command[] {
  const { app, live, locations } = session;
  const view = list.selected;
  const isResident = view?.mode === "resident";
  const isAttachable = view !== undefined && actions.isAttachable(view);
  const isRunning = isAttachable || Boolean(view?.active_run);
  const isPaused = view?.state === "paused" || view?.state === "held";
  const isBacklog = view !== undefined && actions.isBacklog(session, view);
  const problems = live.survey?.problems ?? [];

  const onSelected = (
    keys: string[],
    label: string | false,
    help: string,
    act: (session: Session, view: HarnessView) => unknown,
  ): Command => ({ keys, label: view && label, help, run: () => view && act(session, view) });
  const openForm = (edit: HarnessEdit): void =>
    app.open(
      new Form(app, edit, async (name) => {
        await actions.applyEdit(session, edit, `Saved "${name}"`);
        list.select(name);
      }),
    );
  const openText = (title: string, rows: (width: number) => string[]): void =>
    app.open(new Pager(app, { title, rows }));

  const all: Command[] = [
    {
      keys: ["v"],
      label: session.branches.waiting > 0 && "review",
      help: "Review the branches that wait: accept, reject or reply",
      run: () => app.open(new Review(session)),
    },
    {
      keys: ["t"],
      label: (live.stuck > 0 || isBacklog) && "tasks",
      help: "The open tasks: reply, rerun, reject or cancel",
      run: () => app.open(new Tasks(session)),
    },
    onSelected(
      ["enter", "a"],
      isAttachable ? "attach" : "log",
      "Attach to a running resident; else read the log",
      actions.enter,
    ),
    onSelected(
      ["r"],
      isResident ? (isRunning ? "restart" : "start") : !isRunning && !isBacklog && "run",
      "Run now; start or restart a resident",
      actions.run,
    ),
    onSelected(["s"], isRunning && "stop", "Cancel the run, or stop a resident", actions.stop),
    onSelected(
      ["p"],
      isPaused ? "resume" : (isBacklog || Boolean(view?.schedule ?? view?.events)) && "pause",
      "Pause the schedule and events; resume, or lift a hold",
      actions.pause,
    ),
    onSelected(["l"], isAttachable && "log", "Log of the latest run, or of a resident", actions.showLog),
    onSelected(["h"], !isResident && "history", "History of runs, each with its log", (_, chosen) =>
      isResident ? actions.showLog(session, chosen) : app.open(new History(session, chosen.name)),
    ),
    onSelected(["e"], !isBacklog && "edit", "Edit in the form", (_, chosen) =>
      openForm(actions.editFor(session, chosen)),
    ),
    {
      keys: ["+"],
      label: isBacklog && "add",
      help: "Add a task for an agent, in a repository",
      run: () => actions.addTask(session, isBacklog ? view.workdir : undefined),
    },
    { keys: ["n"], label: "new", help: "New harness", run: () => openForm(HarnessEdit.ofNew(locations)) },
    onSelected(["/"], "filter", "Filter by name, state, outcome, workdir or prompt; esc clears", () => {
      list.isTyping = true;
    }),
    { keys: ["q"], label: "quit", help: "Quit; runs and serve go on", run: () => app.quit() },
    onSelected(["o"], Boolean(view?.prompt_file) && "open prompt", "Open the prompt's file in $EDITOR", (_, chosen) =>
      actions.editFile(session, chosen.prompt_file ?? chosen.file),
    ),
    onSelected(["d"], !isBacklog && "delete", "Delete from the config", actions.remove),
    {
      keys: ["E"],
      label: !view && "edit config",
      help: "Open the config file in $EDITOR",
      run: () => actions.editFile(session, problems[0]?.file ?? view?.file ?? locations.config),
    },
    {
      keys: ["!"],
      label: problems.length > 0 && "errors",
      help: "The config's errors, with their remedies",
      run: () => openText("Config errors", (width) => problemsText(problems, width)),
    },
    { keys: ["?"], label: "help", help: "This help", run: () => openText("Keys", () => helpText(all)) },
  ];
  return all;
}
