import { acceptRun, rejectRun } from "../commands/accept-reject.ts";
import type { Survey } from "../commands/client/survey.ts";
import { readCatalog } from "../commands/client/workspace.ts";
import { readTask, taskFacts } from "../commands/describe-task.ts";
import { replyJob, rerunJob } from "../commands/reply.ts";
import { startInBackground } from "../commands/run/background.ts";
import type { Job } from "../commands/run/run-here.ts";
import { isAnswerOnly, taskOf } from "../queue/lookup.ts";
import { noColour } from "../text/paint.ts";
import { runView } from "../view/run-view.ts";
import { taskViews } from "../view/task-details.ts";
import { listTasks, type TaskView } from "../view/task-view.ts";
import { HEADINGS, taskRows } from "../view/task-wording.ts";
import { decisionLines, resultLine } from "../view/wording.ts";
import { addTask, stopRun } from "./actions.ts";
import type { Session } from "./app.ts";
import { Cursor } from "./cursor.ts";
import { heading } from "./heading.ts";
import { paint, rule, wrap } from "./layout.ts";
import { Pager } from "./pager.ts";
import { ParamsPrompt } from "./params.ts";
import { Review } from "./review/review.ts";
import type { Binding, Screen, Size } from "./screen.ts";

/** Of each harness's queued tasks, the first so many are listed. */
const QUEUED_SHOWN = 100;

/** The open tasks: those that wait for the user, then the running, then the queued. */
export class Tasks implements Screen {
  readonly #session: Session;
  readonly #cursor = new Cursor<TaskView>((task) => task.id);
  #loadedFor: Survey | undefined;

  constructor(session: Session) {
    this.#session = session;
    this.#load();
  }

  render({ width, height }: Size): string[] {
    const { live, branches } = this.#session;
    const top = heading(live, branches, width);
    const { items, selected, position } = this.#cursor;
    if (!selected) return [...top, rule("Tasks", "", width), paint("dim", " No task is open.")];
    const tasks = this.#cursor.visible(height - top.length - new Set(items.map(({ state }) => state)).size);
    const rows = taskRows(tasks, width - 3, paint);
    return top.concat(
      ...tasks.map((task, at) => [
        ...(task.state === tasks[at - 1]?.state ? [] : [rule(HEADINGS[task.state], at === 0 ? position : "", width)]),
        `${task === selected ? "›" : " "} ${rows[at]}`,
      ]),
    );
  }

  bindings(): Binding[] {
    const session = this.#session;
    const { selected } = this.#cursor;
    return [
      ...(selected ? [...this.#cursor.bindings(), ...this.#bindingsOn(selected)] : []),
      {
        keys: ["v"],
        label: session.branches.waiting > 0 && "review",
        run: () => session.app.open(new Review(session)),
      },
      { keys: ["+"], label: "add", run: () => addTask(session) },
      { keys: ["q", "escape", "left"], label: "harnesses", run: () => session.app.close() },
    ];
  }

  #bindingsOn({ state, why, last_run }: TaskView): Binding[] {
    const { app, live, locations } = this.#session;
    const { id } = last_run;
    const describe = async (): Promise<void> => {
      const text = taskFacts(await readTask(locations, id)).join("\n");
      app.open(new Pager(app, { title: `Run ${id}`, rows: (width) => wrap(text, width) }));
    };
    const send = ({ message = "" }): Promise<void> => this.#start(replyJob(locations, id, message));
    const rerun = (): Promise<void> => this.#start(rerunJob(locations, id));
    const decide = (verb: typeof acceptRun) => async (): Promise<void> =>
      app.say(decisionLines(await app.beforeExit(verb(locations, id))).join(";"), "yellow");
    const show: Binding = { keys: ["enter", "right"], label: "describe", run: describe };
    const stop = (): void => stopRun(this.#session, { ...last_run, endedAt: null });
    if (state !== "waiting")
      return [show, { keys: ["s", "x"], label: state === "queued" ? "cancel" : "stop", run: stop }];
    const accept: Binding = {
      keys: ["a"],
      label: "accept",
      run: () => app.confirm(`Close the task of run ${id}, which changed nothing?`, decide(acceptRun)),
    };
    return [
      show,
      // A branch is accepted on the review screen, beside its diff.
      ...(live.store && isAnswerOnly(live.store, taskOf(live.store, last_run)) ? [accept] : []),
      {
        keys: ["r"],
        label: "reply",
        run: () => app.open(new ParamsPrompt(app, `Reply to run ${id}`, { message: "" }, send, { below: why ?? "" })),
      },
      { keys: ["R"], label: "rerun", run: () => app.confirm(`Run the input of run ${id} again?`, rerun) },
      { keys: ["x"], label: "reject", run: () => app.confirm(`Reject the task of run ${id}?`, decide(rejectRun)) },
    ];
  }

  async poll(): Promise<boolean> {
    const { live } = this.#session;
    await live.poll();
    // An action or another screen may have taken the survey that has the news.
    if (live.survey === this.#loadedFor && live.fault === undefined) return false;
    this.#load();
    return true;
  }

  #load(): void {
    const { live, locations } = this.#session;
    const { store } = live;
    this.#loadedFor = live.survey;
    if (!store) return;
    const tasks = listTasks(store, undefined, false, QUEUED_SHOWN);
    this.#cursor.show(taskViews(tasks, store, readCatalog(locations), Date.now()));
  }

  async #start(asked: Promise<Job>): Promise<void> {
    const { app, locations } = this.#session;
    const run = await app.beforeExit(asked.then((job) => startInBackground(locations, job)));
    app.say(run.endedAt === null ? `Run ${run.id} goes on if you quit` : resultLine(runView(run), noColour));
  }
}
