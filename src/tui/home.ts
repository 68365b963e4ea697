import { MINUTE, SECOND } from "../text/duration.ts";
import type { Session } from "./app.ts";
import { commands } from "./commands.ts";
import { clamp } from "./cursor.ts";
import { Detail } from "./detail.ts";
import { HarnessList } from "./harness-list.ts";
import { heading } from "./heading.ts";
import { fill, indent, paint, rule, sideBySide, WIDE } from "./layout.ts";
import type { Binding, Screen, Size } from "./screen.ts";
import { Tasks } from "./tasks.ts";
import { welcomeText } from "./texts.ts";

/** The main screen: every harness, and more about the selected one. */
export class Home implements Screen {
  readonly #session: Session;
  readonly #list = new HarnessList();
  readonly #detail: Detail;
  #drawnAt = 0;

  constructor(session: Session) {
    this.#session = session;
    this.#detail = new Detail(session);
    session.live.onSurvey = (survey, store) => {
      this.#list.show(survey.harnesses, store);
      session.branches.read();
    };
  }

  render({ width, height }: Size): string[] {
    const { live, branches, locations } = this.#session;
    const top = heading(live, branches, width);
    this.#drawnAt = Date.now();
    if (!live.survey) return live.fault ? top : [...top, paint("dim", " Loading…")];
    if (live.survey.harnesses.length > 0) return [...top, ...this.#panes({ width, height: height - top.length })];
    return live.survey.problems.length > 0 ? top : [...top, ...indent(welcomeText(locations.config, width - 2))];
  }

  bindings(): Binding[] {
    return [...this.#list.bindings(), ...(this.#list.isTyping ? [] : commands(this.#session, this.#list))];
  }

  type(data: string): void {
    this.#list.type(data);
  }

  async poll(): Promise<boolean> {
    const { app, live, branches } = this.#session;
    const isFirst = !live.survey;
    const surveyed = await live.poll();
    // The store may count branches that have since been merged by hand.
    if (isFirst && branches.waiting > 0) void app.attempt(() => branches.look());
    if (isFirst && app.isShowing(this) && live.store?.tasks.inState("waiting").length)
      app.open(new Tasks(this.#session));
    return (await this.#detail.poll(this.#list.selected)) || surveyed || this.#hasStaleTimes();
  }

  isLive(): boolean {
    return this.#detail.isChanging;
  }

  /** Whether a time on screen is out of date. One within a minute of now is shown in seconds, so it changes at every poll. */
  #hasStaleTimes(): boolean {
    const now = Date.now();
    const isNear = (time?: string | null): boolean => Math.abs(Date.parse(time ?? "") - now) < MINUTE + 2 * SECOND;
    const { selected, visible } = this.#list;
    const countsSeconds =
      selected?.active_run?.outcome === "running" ||
      isNear(selected?.last_run?.ended_at) ||
      visible.some((view) => isNear(view.next_run) || isNear(view.since));
    return countsSeconds || now - this.#drawnAt > 10 * SECOND;
  }

  #panes({ width, height }: Size): string[] {
    const detail = (size: Size): string[] => {
      const { selected } = this.#list;
      return selected ? this.#detail.render(selected, size) : [rule("", "", size.width)];
    };
    if (width >= WIDE) {
      const listWidth = clamp(Math.round(width * 0.6), 0, 120);
      const list = this.#list.render({ width: listWidth, height });
      return sideBySide(list, listWidth, detail({ width: width - listWidth - 1, height }), height);
    }
    const listHeight = height < 12 ? height : Math.min(this.#list.height + 1, Math.ceil(height * 0.55));
    const list = fill(this.#list.render({ width, height: listHeight }), listHeight);
    return [...list, ...detail({ width, height: height - listHeight })];
  }
}
