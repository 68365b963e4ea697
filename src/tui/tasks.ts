import { rejectRun } from "../commands/accept-reject.ts";
import { readTask, taskFacts } from "../commands/describe-task.ts";
import { replyJob, rerunJob } from "../commands/reply.ts";
import { startInBackground } from "../commands/run/background.ts";
import type { Job } from "../commands/run/run-here.ts";
import { noColour } from "../text/paint.ts";
import { runView } from "../view/run-view.ts";
import { type TaskView, taskView } from "../view/task-view.ts";
import { taskRows } from "../view/task-wording.ts";
import { decisionLines, resultOf } from "../view/wording.ts";
import type { Session } from "./app.ts";
import { Cursor } from "./cursor.ts";
import { paint, rule, wrap } from "./layout.ts";
import { Pager } from "./pager.ts";
import { ParamsPrompt } from "./params.ts";
import type { Binding, Screen, Size } from "./screen.ts";

/** The tasks that wait for the user, oldest first. */
export class WaitingTasks implements Screen {
  readonly #session: Session;
  readonly #cursor = new Cursor<TaskView>((task) => task.id);

  constructor(session: Session) {
    this.#session = session;
    this.#load();
  }

  render({ width, height }: Size): string[] {
    const { selected, position } = this.#cursor;
    const tasks = this.#cursor.visible(height - 1);
    const rows = taskRows(tasks, width - 3, paint).map((row, at) => `${tasks[at] === selected ? "›" : " "} ${row}`);
    return [rule("Waiting for you", position, width), ...(selected ? rows : [paint("dim", " Nothing waits for you.")])];
  }

  bindings(): Binding[] {
    const { app, locations } = this.#session;
    const back: Binding = { keys: ["q", "escape", "left"], label: "back", run: () => app.close() };
    const id = this.#cursor.selected?.last_run.id;
    if (id === undefined) return [back];
    const describe = async (): Promise<void> => {
      const text = taskFacts(await readTask(locations, id)).join("\n");
      app.open(new Pager(app, { title: `Run ${id}`, rows: (width) => wrap(text, width) }));
    };
    const send = ({ message = "" }): Promise<void> => this.#start(replyJob(locations, id, message));
    const rerun = (): Promise<void> => this.#start(rerunJob(locations, id));
    const reject = async (): Promise<void> =>
      app.say(decisionLines(await app.beforeExit(rejectRun(locations, id))).join(";"), "yellow");
    return [
      ...this.#cursor.bindings(),
      { keys: ["enter", "right"], label: "describe", run: describe },
      {
        keys: ["r"],
        label: "reply",
        run: () => app.open(new ParamsPrompt(app, `Reply to run ${id}`, { message: "" }, send)),
      },
      { keys: ["R"], label: "rerun", run: () => app.confirm(`Run the input of run ${id} again?`, rerun) },
      { keys: ["x"], label: "reject", run: () => app.confirm(`Reject the task of run ${id}?`, reject) },
      back,
    ];
  }

  async poll(): Promise<boolean> {
    const changed = await this.#session.live.poll();
    if (changed) this.#load();
    return changed;
  }

  #load(): void {
    const { store } = this.#session.live;
    this.#cursor.show(store?.tasks.inState("waiting").map((task) => taskView(task, store)) ?? []);
  }

  async #start(asked: Promise<Job>): Promise<void> {
    const { app, locations } = this.#session;
    const run = await app.beforeExit(asked.then((job) => startInBackground(locations, job)));
    app.say(run.endedAt === null ? `Run ${run.id} goes on if you quit` : resultOf(runView(run), noColour));
  }
}
