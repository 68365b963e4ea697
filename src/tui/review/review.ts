import { abbreviateHome } from "../../platform/paths.ts";
import { cached } from "../../text/cache.ts";
import { SECOND } from "../../text/duration.ts";
import { UserError } from "../../text/errors.ts";
import { noColour } from "../../text/paint.ts";
import { oneLine } from "../../text/plain.ts";
import { hasOnlyAnswer, resultLine } from "../../view/wording.ts";
import type { Session } from "../app.ts";
import { Cursor, clamp, movements } from "../cursor.ts";
import { type Field, linesField } from "../form/field.ts";
import { type Column, grid } from "../grid.ts";
import { fill, indent, paint, rule, sideBySide, WIDE } from "../layout.ts";
import { openRunLog } from "../logs.ts";
import { Pager } from "../pager.ts";
import type { Binding, Screen, Size } from "../screen.ts";
import { pairs } from "../texts.ts";
import { type Branch, needsDecision } from "./branches.ts";
import { Diffs } from "./diffs.ts";
import { branchColumns, fileList } from "./lists.ts";
import { Page } from "./page.ts";

/** How often git is asked what has been merged or deleted by other means. */
const LOOK_MS = 15 * SECOND;

/** A reply that is being typed, or the reason for a rejection. */
interface Writing {
  to: Branch;
  field: Field;
  isReason?: boolean;
}

/** The branches that wait, each with its answer and its diff, to accept, reject or reply to. */
export class Review implements Screen {
  readonly #session: Session;
  readonly #cursor = new Cursor<Branch>(({ run }) => run.id);
  readonly #diffs: Diffs;
  /** Typed replies, by run. Each is kept until its run succeeds, so that neither esc nor a failure loses the text. */
  readonly #drafts = new Map<number, Field>();
  #writing: Writing | undefined;
  #columns: Column<Branch>[] = [];
  #lastPage = new Page(0);
  #isZoomed = false;
  #lookAt = 0;

  constructor(session: Session) {
    this.#session = session;
    this.#diffs = new Diffs(session.locations, () => session.app.tui.requestRender());
    session.branches.onChange = () => this.#show();
    this.#show();
    this.#selectUndecided(0);
  }

  render({ width, height }: Size): string[] {
    const { selected, items } = this.#cursor;
    if (!selected) return [rule("Review", "", width), paint("dim", " Nothing waits for review.")];
    const next = items[items.indexOf(selected) + 1];
    this.#diffs.want([selected, next].flatMap((each) => (each && !hasOnlyAnswer(each.run) ? each.run.id : [])));
    const writing = this.#writing
      ? [
          rule(`${this.#writing.isReason ? "Why you reject" : "Reply to"} run ${this.#writing.to.run.id}`, "", width),
          ...indent(this.#writing.field.render(width - 2)),
        ]
      : [];
    const room = height - writing.length;
    return [...fill(this.#panes(selected, { width, height: room }), room), ...writing];
  }

  bindings(): Binding[] {
    const { app } = this.#session;
    const branch = this.#cursor.selected;
    if (this.#writing) return this.#writingKeys(this.#writing);
    const leave = (): void => (this.#isZoomed && branch ? this.#zoom() : app.close());
    const back: Binding = { keys: ["q", "escape", "left"], label: "back", run: leave };
    if (!branch) return [back];

    const page = this.#pageOf(branch);
    const decision = (key: string, label: string, run: () => unknown): Binding => ({
      keys: [key],
      label: needsDecision(branch) && label,
      run: () => (needsDecision(branch) ? run() : app.say(`Run ${branch.run.id}: ${busyWith(branch)}`)),
    });
    const help = (): void => app.open(new Pager(app, { title: "Keys of the review", rows: () => pairs(REVIEW_HELP) }));
    return [
      decision("a", "accept", () => app.confirm(mergeQuestion(branch), () => this.#decide(branch, "accepted"))),
      decision("x", "reject", () => this.#decide(branch, "rejected")),
      decision("r", "reply", () => this.#write(branch)),
      ...pageKeys(page, typeof this.#diffs.of(branch.run.id) === "object"),
      ...(this.#isZoomed ? movements((by) => page.scroll(by), page.height) : this.#cursor.bindings()),
      { keys: ["enter"], label: !this.#isZoomed && "zoom", run: () => this.#zoom() },
      back,
      decision("X", "reject, saying why", () => {
        this.#writing = { to: branch, field: linesField(app.tui, ""), isReason: true };
      }),
      { keys: ["l"], label: "log", run: () => this.#openLog(branch) },
      { keys: ["?"], label: "help", run: help },
    ];
  }

  type(data: string): void {
    this.#writing?.field.type(data);
  }

  async poll(): Promise<boolean> {
    const { app, live, branches } = this.#session;
    const look = async (): Promise<void> => {
      this.#lookAt = Infinity;
      await branches.look().finally(() => {
        this.#lookAt = Date.now() + LOOK_MS;
      });
    };
    if (Date.now() >= this.#lookAt) void app.attempt(look);
    const surveyed = await live.poll();
    const { selected } = this.#cursor;
    return (selected !== undefined && this.#pageOf(selected).follow(selected, live.store)) || surveyed;
  }

  isLive(): boolean {
    const kind = this.#cursor.selected?.status.kind;
    return kind === "sending" || kind === "replying";
  }

  #panes(branch: Branch, { width, height }: Size): string[] {
    const page = this.#pageOf(branch);
    const diff = this.#diffs.of(branch.run.id);
    if (this.#isZoomed) return page.render(branch, diff, { width, height });
    if (width < WIDE) {
      const list = this.#list({ width, height: Math.floor(height / 3) + 1 });
      return [...list, ...page.render(branch, diff, { width, height: height - list.length })];
    }
    const left = clamp(Math.round(width * 0.4), 0, 90);
    const right = page.render(branch, diff, { width: width - left - 1, height });
    const list = [...this.#list({ width: left, height: Math.ceil(height * 0.6) }), ""];
    const files =
      typeof diff === "object" && fileList(diff.files, page.file, { width: left, height: height - list.length });
    return sideBySide([...list, ...(files || [])], left, right, height);
  }

  #list({ width, height }: Size): string[] {
    const { waiting, unreachable } = this.#session.branches;
    const { selected, position } = this.#cursor;
    const warnings = unreachable.slice(0, 1).map((path) => `! ${oneLine(abbreviateHome(path))} cannot be reached`);
    return [
      rule(`Review · ${waiting > 0 ? `${waiting} waiting` : "all done"}`, position, width),
      ...grid(this.#columns, this.#cursor.visible(height - 2), selected, width),
      ...indent(warnings.map((warning) => paint("yellow", warning))),
    ];
  }

  #pageOf({ run }: Branch): Page {
    if (this.#lastPage.id !== run.id) this.#lastPage = new Page(run.id);
    return this.#lastPage;
  }

  /** When a reply takes the place of the selected run, the selection goes with it. */
  #show(): void {
    const { all } = this.#session.branches;
    const id = this.#cursor.selected?.run.id;
    const same = all.find(({ run }) => run.id === id) ?? all.find(({ run }) => run.reply_to === id);
    this.#columns = branchColumns(all);
    this.#cursor.show(all, same?.run.id);
    this.#session.app.tui.requestRender();
  }

  /** Selects the first undecided branch at or after `from`, or else from the top. */
  #selectUndecided(from: number): void {
    const { items } = this.#cursor;
    const found = [...items.slice(from), ...items].find(needsDecision);
    if (found) this.#cursor.show(items, found.run.id);
  }

  /** Selects the next undecided branch, unless the user has moved the selection meanwhile. */
  #moveOnFrom({ run }: Branch): void {
    const { items, selected } = this.#cursor;
    if (selected?.run.id === run.id) this.#selectUndecided(items.indexOf(selected) + 1);
  }

  #zoom(): void {
    this.#isZoomed = !this.#isZoomed;
  }

  async #decide(branch: Branch, decision: "accepted" | "rejected", why?: string): Promise<void> {
    const { app, branches } = this.#session;
    try {
      const lines = await app.beforeExit(branches.decide(branch, decision, why));
      app.say(lines.join(";"), decision === "accepted" ? "green" : "yellow");
      this.#moveOnFrom(branch);
    } catch (error) {
      // The branch's page begins with the error.
      if (app.isShowing(this) && this.#lastPage.id === branch.run.id) this.#lastPage.scroll(-Infinity);
      else throw error;
    }
  }

  #write(to: Branch): void {
    const field = cached(this.#drafts, to.run.id, () => linesField(this.#session.app.tui, ""));
    this.#writing = { to, field };
  }

  #writingKeys({ to, field, isReason }: Writing): Binding[] {
    const close = (): void => {
      this.#writing = undefined;
    };
    const send = async (): Promise<void> => {
      if (field.text().trim() === "") throw new UserError("Type what the agent should do next, or press esc.");
      close();
      const ended = this.#session.branches.reply(to, field.text());
      this.#moveOnFrom(to);
      const run = await ended;
      if (run.outcome === "success") this.#drafts.delete(to.run.id);
      this.#session.app.say(`Reply to run ${to.run.id}: ${resultLine(run, noColour)}`);
    };
    const reject = (): Promise<void> => {
      close();
      return this.#decide(to, "rejected", field.text());
    };
    return [
      { keys: ["enter"], ...(isReason ? { label: "reject", run: reject } : { label: "send", run: send }) },
      ...(field.bindings?.() ?? []),
      { keys: ["escape", "ctrl+c"], label: "not now", run: close },
    ];
  }

  #openLog({ run, status }: Branch): void {
    const record = status.kind === "replying" ? status.reply : this.#session.live.store?.runs.get(run.id);
    if (record) openRunLog(this.#session, record);
  }
}

const mergeQuestion = ({ run, target }: Branch): string =>
  hasOnlyAnswer(run)
    ? `Close the task of run ${run.id}, which changed nothing?`
    : `Merge run ${run.id}${run.outcome === "success" ? "" : ", which did not succeed,"} into ${target ?? "its base"} in ${abbreviateHome(run.repository ?? "")}?`;

const busyWith = ({ status: { kind } }: Branch): string =>
  kind === "replying" || kind === "sending" ? "a reply is under way" : `already ${kind}`;

/** The keys that move through a branch's page, while the arrows are the list's. */
function pageKeys(page: Page, hasFiles: boolean): Binding[] {
  const half = Math.ceil(page.height / 2);
  return [
    { keys: ["space", "pageDown"], label: "page", run: () => page.scroll(page.height - 1) },
    { keys: ["b", "pageUp"], run: () => page.scroll(1 - page.height) },
    { keys: ["ctrl+d"], run: () => page.scroll(half) },
    { keys: ["ctrl+u"], run: () => page.scroll(-half) },
    { keys: ["J", "shift+down"], run: () => page.scroll(1) },
    { keys: ["K", "shift+up"], run: () => page.scroll(-1) },
    { keys: ["[ ]"], label: hasFiles && "file" },
    { keys: ["]", "tab"], run: () => page.nextFile() },
    { keys: ["[", "shift+tab"], run: () => page.previousFile() },
  ];
}

const REVIEW_HELP: [keys: string, meaning: string][] = [
  ["↑↓ j k", "Choose a branch; g and G go to either end"],
  ["a", "Accept: merge it into the branch that it started from, after asking"],
  ["x", "Reject: delete the branch, and say how to get it back"],
  ["X", "Reject with a reason, which the harness's later agents are told"],
  ["r", "Reply: the agent goes on, on the same branch, even if you quit"],
  ["space b", "Scroll by the page; ctrl+d and ctrl+u by half, J and K by the line"],
  ["] [", "Next and previous file of the diff; so do tab and shift+tab"],
  ["enter", "Give the diff the whole window, where ↑↓ g G scroll it"],
  ["l", "The run's log, or that of the reply under way"],
  ["esc q", "Back"],
];
