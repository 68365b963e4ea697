import { abbreviateHome } from "../../platform/paths.ts";
import type { Store } from "../../store/store.ts";
import { oneLine, plain } from "../../text/plain.ts";
import { relativeTime } from "../../text/time.ts";
import { conflictsIn } from "../../view/task-view.ts";
import { hasOnlyAnswer, resultLine } from "../../view/wording.ts";
import { clamp } from "../cursor.ts";
import { DOT, indent, lastLines, paint, rule, wrap } from "../layout.ts";
import type { Size } from "../screen.ts";
import { linesOfActivity, Tail } from "../tail.ts";
import type { Branch } from "./branches.ts";
import type { DiffText } from "./diff-text.ts";

const ACTIVITY = { bytes: 16 * 1024, rows: 5 };

/** All that there is to read about one branch, as one text to scroll: how it stands, the agent's answer, and the diff. */
export class Page {
  readonly id: number;
  /** The rows that were last in view. */
  height = 1;
  #top = 0;
  #length = 0;
  /** The row of each file's title. */
  #starts: number[] = [];
  #answer = { width: 0, rows: [] as string[] };
  #activity: { id: number; tail: Tail } | undefined;

  constructor(id: number) {
    this.id = id;
  }

  /** The index of the file at the top of the view; -1 above the first. */
  get file(): number {
    return this.#starts.findLastIndex((start) => start <= this.#top);
  }

  scroll(by: number): void {
    // A jump to a short last file goes further than scrolling would.
    const lastTop = Math.max(this.#top, this.#length - this.height);
    this.#top = clamp(this.#top + by, 0, lastTop);
  }

  nextFile(): void {
    this.#top = this.#starts.find((start) => start > this.#top) ?? this.#top;
  }

  /** From the first file, goes to the agent's answer at the top. */
  previousFile(): void {
    this.#top = this.#starts.findLast((start) => start < this.#top) ?? 0;
  }

  /** Follows the reply that is under way, if there is one, and says whether it has done anything new. */
  follow({ status }: Branch, store: Store | undefined): boolean {
    if (status.kind !== "replying" || !store) return false;
    const { id } = status.reply;
    if (this.#activity?.id === id) return this.#activity.tail.read();
    this.#activity = { id, tail: new Tail(store.runFolder(id).activity, ACTIVITY.bytes, linesOfActivity) };
    return true;
  }

  render(branch: Branch, diff: DiffText | string | undefined, { width, height }: Size): string[] {
    const text = typeof diff === "object" ? diff : undefined;
    const absence = hasOnlyAnswer(branch.run) ? paint("dim", "It changed nothing.") : whyNoDiff(diff);
    const head = indent([...this.#head(branch, width - 2), ...wrap(absence, width - 2).filter(Boolean)]);
    const file = this.file;
    const within = this.#top - (this.#starts[file] ?? 0);
    this.height = Math.max(1, height - 1);
    this.#length = head.length + (text?.fit(width) ?? 0);
    this.#starts = text?.starts.map((start) => head.length + start) ?? [];
    // What is being read stays in view when the rows above it change.
    const top = clamp((this.#starts[file] ?? 0) + within, 0, this.#length - 1);
    const end = top + this.height;
    this.#top = top;

    const { harness, id } = branch.run;
    // Unless the file's own title is in view.
    const path = !this.#starts.includes(top) && text?.files[this.file]?.path;
    const title = [`${oneLine(harness)} · run ${id}`, path].filter(Boolean).join(" · ");
    const place = [
      this.file >= 0 && `file ${this.file + 1}/${this.#starts.length}`,
      (top > 0 || end < this.#length) && `${top + 1}–${Math.min(end, this.#length)} of ${this.#length}`,
    ];
    return [
      rule(title, place.filter(Boolean).join(" · "), width),
      ...head.slice(top, end),
      ...(text?.render(Math.max(0, top - head.length), Math.max(0, end - head.length)) ?? []),
    ];
  }

  #head(branch: Branch, width: number): string[] {
    const { run, target, status } = branch;
    if (this.#answer.width !== width) {
      const answer = plain(run.answer ?? "").trim();
      this.#answer = { width, rows: answer ? [...wrap(answer, width), ""] : [] };
    }
    const origin = [
      run.branch && oneLine(`${run.branch}${target ? ` → ${target}` : ""}`),
      oneLine(abbreviateHome(run.repository ?? "")),
      run.reply_to !== null && `reply to run ${run.reply_to}`,
      run.ended_at && relativeTime(Date.parse(run.ended_at), Date.now()),
    ];
    const news = statusLines(branch).flatMap((line) => wrap(line, width));
    const activity = status.kind === "replying" ? lastLines(this.#activity?.tail.rows(width) ?? [], ACTIVITY.rows) : [];
    return [
      ...(news.length > 0 ? [...news, ...activity, ""] : []),
      ...wrap(resultLine({ ...run, branch: null }, paint), width),
      ...wrap(origin.flatMap((part) => (part ? paint("dim", part) : [])).join(DOT), width),
      "",
      ...this.#answer.rows,
    ];
  }
}

function statusLines({ run, status }: Branch): string[] {
  switch (status.kind) {
    case "refused":
      return [paint("red", `✗ ${oneLine(status.why)}`)];
    case "accepted":
    case "rejected":
      return status.lines.map((line) => paint(status.kind === "accepted" ? "green" : "yellow", line));
    case "replying":
      return [
        paint("cyan", `▸ Your reply is ${status.reply.outcome} as run ${status.reply.id}. It goes on if you quit.`),
      ];
    default:
      return run.conflicts?.length
        ? [paint("yellow", `! It ${conflictsIn(run)}. A reply has the agent resolve that.`)]
        : [];
  }
}

/** Why no diff follows. Empty when one does. */
function whyNoDiff(diff: DiffText | string | undefined): string {
  if (typeof diff === "string") return paint("red", `✗ ${oneLine(diff)}`);
  return paint("dim", diff ? (diff.files.length > 0 ? "" : "It changes no file.") : "Reading the diff…");
}
