import { truncateToWidth } from "@earendil-works/pi-tui";
import { harnessRoute } from "../commands/client/control.ts";
import { formatDuration, SECOND } from "../text/duration.ts";
import { abridge, oneLine, plain } from "../text/plain.ts";
import { relativeTime, timeAndDistance } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { declaredParamsInWords, scheduleAndSources, waitingInWords } from "../view/event-wording.ts";
import type { HarnessView } from "../view/harness-view.ts";
import type { RunView } from "../view/run-view.ts";
import type { ScreenView } from "../view/screen-view.ts";
import { holdInWords, lastRealRun, promptOrCommand, resultLine, uptimeInWords } from "../view/wording.ts";
import type { Session } from "./app.ts";
import { workdirOf } from "./harness-columns.ts";
import { DOT, firstLines, indent, isColourful, lastLines, paint, rule, wrap } from "./layout.ts";
import type { Size } from "./screen.ts";
import { linesOfActivity, Tail } from "./tail.ts";

const TAIL_BYTES = 64 * 1024;
const FACT_LINES = 3;
const MORE = "… enter shows the rest";

/** The pane that follows the selection: a run's activity as it comes, the last answer, or a resident's screen. */
export class Detail {
  /** Whether the last poll brought anything new. */
  isChanging = false;
  readonly #session: Session;
  #activity: { id: number; tail: Tail } | undefined;
  #screen = { name: "", lines: [] as string[] };
  #answer = { text: "", width: 0, rows: [] as string[] };

  constructor(session: Session) {
    this.#session = session;
  }

  async poll(view: HarnessView | undefined): Promise<boolean> {
    this.isChanging =
      view?.mode === "resident" ? await this.#fetchScreen(view) : (this.#activity?.tail.read() ?? false);
    return this.isChanging;
  }

  render(view: HarnessView, { width, height }: Size): string[] {
    const inner = width - 2;
    const whole = harnessFacts(view, Date.now()).map((fact) => wrap(fact, inner));
    const room = { width: inner, height: height - shorten(whole, 0).length - 3 };
    const body = room.height < 1 ? [] : view.mode === "resident" ? this.#screenOf(view, room) : this.#runOf(view, room);
    const facts = shorten(whole, room.height - body.length);
    const agent = oneLine([view.adapter, view.model].filter(Boolean).join(" · "));
    return [rule(oneLine(view.name), agent, width), ...indent([...facts, "", ...body])];
  }

  async #fetchScreen(view: HarnessView): Promise<boolean> {
    if (this.#session.live.fault) return false;
    const route = `${harnessRoute(view.name)}/screen?masked=true`;
    const reply = await this.#session.live.getQuickly<ScreenView>(route).catch(() => {});
    const all = reply?.lines ?? [];
    const lines = all.slice(0, all.findLastIndex((line) => plain(line).trim() !== "") + 1);
    const changed = view.name !== this.#screen.name || lines.join("\n") !== this.#screen.lines.join("\n");
    this.#screen = { name: view.name, lines };
    return changed;
  }

  #runOf(view: HarnessView, { width, height }: Size): string[] {
    const { active_run } = view;
    const run = active_run?.outcome === "running" ? active_run : lastRealRun(view);
    const { store } = this.#session.live;
    if (!run || !store) return active_run ? [] : [paint("dim", "It has not run yet. r runs it now.")];
    if (run.answer && run.ended_at) {
      if (this.#answer.text !== run.answer || this.#answer.width !== width)
        this.#answer = { text: run.answer, width, rows: wrap(plain(run.answer).trim(), width) };
      return firstLines(this.#answer.rows, height, MORE);
    }
    if (this.#activity?.id !== run.id)
      this.#activity = { id: run.id, tail: new Tail(store.runFolder(run.id).activity, TAIL_BYTES, linesOfActivity) };
    return lastLines(this.#activity.tail.rows(width), height);
  }

  #screenOf({ name, state }: HarnessView, { width, height }: Size): string[] {
    const lines = this.#screen.name === name ? this.#screen.lines : [];
    if (lines.length === 0 && state !== "running") return [paint("dim", "It is not running. r starts it under serve.")];
    return lastLines(lines, height).map((line) => truncateToWidth(isColourful ? line : plain(line), width, ""));
  }
}

/** Cuts each fact to a few lines, to leave room for the body. `spare` lines go to the last facts, the outcomes. */
function shorten(facts: string[][], spare: number): string[] {
  let left = Math.max(0, spare);
  const shortened = facts.toReversed().map((lines) => {
    const shown = firstLines(lines, FACT_LINES + left);
    left -= Math.max(0, shown.length - FACT_LINES);
    return shown;
  });
  return shortened.reverse().flat();
}

function harnessFacts(view: HarnessView, now: number): string[] {
  const { description, error, active_run, last_run, next_run, consecutive_failures: failures } = view;
  const others = view.active_runs.length - 1;
  const { events, closed_until, last_real_run } = view;
  const params = declaredParamsInWords(view);
  const when = (time: string): string => timeAndDistance(time, now);
  const hold = holdInWords(view, when);
  const source = [
    paint(view.prompt_missing ? "red" : null, promptOrCommand(view)),
    paint("dim", `in ${workdirOf(view)}`),
    view.pid && `pid ${view.pid}`,
    uptimeInWords(view, now),
  ];
  return [
    description && oneLine(abridge(description, 500)),
    source.filter(Boolean).join(DOT),
    error && paint("red", `✗ ${oneLine(error)}`),
    params && `Parameters: ${params}`,
    (next_run || events) && [scheduleAndSources(view), next_run && `next ${when(next_run)}`].filter(Boolean).join(DOT),
    closed_until && `Outside its operating hours until ${when(closed_until)}`,
    events?.waiting && paint("yellow", waitingInWords(events.waiting, now)),
    events?.later[0] && `${plural(events.later.length, "run")} set for later`,
    view.state === "paused" &&
      paint("yellow", `Paused: the schedule does not fire${events ? ", and events wait" : ""}. p resumes it.`),
    hold && paint("yellow", `Held by ${hold}. p lifts the hold.`),
    ...view.used_up_caps.map((cap) => paint("yellow", `Capped: ${cap.message}.`)),
    view.needs_restart && paint("yellow", "Its config has changed since it started. r restarts it."),
    view.last_exit && paint(view.state === "running" ? "dim" : null, `Last time: ${oneLine(view.last_exit)}`),
    failures > 1 && paint("red", `${failures} failures in a row`),
    active_run && runInWords(active_run, now),
    others > 0 && `and ${plural(others, "more run")} under way or queued`,
    active_run?.outcome !== "running" && last_run && runInWords(last_run, now),
    active_run?.outcome !== "running" && last_real_run && runInWords(last_real_run, now),
  ].filter((fact): fact is string => Boolean(fact));
}

function runInWords(run: RunView, now: number): string {
  const { started_at, ended_at } = run;
  const elapsed = started_at && `for ${formatDuration(Math.max(SECOND, now - Date.parse(started_at)))}`;
  const age = ended_at ? relativeTime(Date.parse(ended_at), now) : elapsed;
  return resultLine(run, paint) + (age ? paint("dim", ` · ${age}`) : "");
}
