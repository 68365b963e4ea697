import type { Run } from "../model/run.ts";
import { formatDuration } from "../text/duration.ts";
import { oneLine } from "../text/plain.ts";
import { localTime } from "../text/time.ts";
import { paramsInWords, triggerInWords } from "../view/event-wording.ts";
import { recentRuns } from "../view/recent-runs.ts";
import { type RunView, runView } from "../view/run-view.ts";
import { costInWords, outcomeCell } from "../view/wording.ts";
import { stopRun } from "./actions.ts";
import type { Session } from "./app.ts";
import { Cursor } from "./cursor.ts";
import { type Column, grid, measured } from "./grid.ts";
import { paint, rule } from "./layout.ts";
import { openRunLog } from "./logs.ts";
import type { Binding, Screen, Size } from "./screen.ts";

const MOST_RUNS = 500;

interface Row {
  run: Run;
  view: RunView;
}

/** One harness's runs, newest first. */
export class History implements Screen {
  readonly #session: Session;
  readonly #harness: string;
  readonly #cursor = new Cursor<Row>(({ run }) => run.id);

  constructor(session: Session, harness: string) {
    this.#session = session;
    this.#harness = harness;
    this.#load();
  }

  render({ width, height }: Size): string[] {
    const { items, selected, position } = this.#cursor;
    const title = `${oneLine(this.#harness)} · ${items.length === MOST_RUNS ? `last ${MOST_RUNS} runs` : "history"}`;
    if (!selected) return [rule(title, "", width), paint("dim", " It has not run yet.")];
    return [
      rule(title, position, width),
      ...grid(columnsFor(items), this.#cursor.visible(height - 3), selected, width),
    ];
  }

  bindings(): Binding[] {
    const { selected } = this.#cursor;
    return [
      ...this.#cursor.bindings(),
      {
        keys: ["enter", "l", "right"],
        label: selected && "log",
        run: () => selected && openRunLog(this.#session, selected.run),
      },
      {
        keys: ["s"],
        label: selected?.run.endedAt === null && "stop",
        run: () => selected && stopRun(this.#session, selected.run),
      },
      { keys: ["escape", "q", "left"], label: "back", run: () => this.#session.app.close() },
    ];
  }

  async poll(): Promise<boolean> {
    const changed = await this.#session.live.poll();
    if (changed) this.#load();
    return changed;
  }

  #load(): void {
    const { store } = this.#session.live;
    const runs = store ? recentRuns(store, { harness: this.#harness, limit: MOST_RUNS }).runs : [];
    this.#cursor.show(runs.map((run) => ({ run, view: runView(run) })));
  }
}

function columnsFor(rows: Row[]): Column<Row>[] {
  const sized = (title: string, text: (row: Row) => string, priority?: number): Column<Row> => ({
    title,
    ...measured(rows, (row) => ({ text: text(row) })),
    priority,
  });
  return [
    sized("RUN", ({ run }) => `${run.id}`),
    sized("WHEN", ({ run }) => localTime(run.startedAt ?? run.dueAt ?? run.changedAt).slice(5, -3)),
    sized("TRIGGER", ({ view }) => triggerInWords(view), 1),
    { title: "OUTCOME", ...measured(rows, ({ view }) => outcomeCell(view)) },
    sized("TOOK", ({ view }) => (view.duration_ms === null ? "" : formatDuration(view.duration_ms)), 4),
    sized("COST", ({ view }) => costInWords(view), 3),
    {
      title: "SAID",
      cell: ({ run, view }) => ({
        text: oneLine(`${paramsInWords(view)} ${(run.message ?? run.answer ?? "").slice(0, 1000)}`),
      }),
      width: Infinity,
      minWidth: 16,
      priority: 2,
    },
  ];
}
