import type { Tone } from "../../text/paint.ts";
import { characterWidth } from "../../text/width.ts";
import { type DiffPart, diffParts } from "../../view/diff.ts";
import { paint, rule } from "../layout.ts";

export interface DiffFile {
  path: string;
  /** Such as `+3 −1`, or `binary`. */
  change: string;
  lines: Line[];
}

interface Line {
  text: string;
  tone: Tone | null;
}

const TONES: Record<DiffPart, Tone> = { meta: "dim", frag: "cyan", old: "red", new: "green" };
/** The lines of git's header that a file's title stands for. */
const IN_TITLE = /^(diff |index |similarity |rename to |--- |\+\+\+ )/;
/** Marks the rest of a line that was too long, in the column of `+` and `-`. */
const CONTINUED = "↪";

/** A diff as rows of a screen. It may be very long, so only the rows in view are ever painted. */
export class DiffText {
  readonly files: DiffFile[];
  /** The row of each file's title. */
  starts: number[] = [];
  #rows: (Line | DiffFile)[] = [];
  #width = 0;

  constructor(text: string, isTruncated: boolean) {
    this.files = text === "" ? [] : text.split(/(?<=\n)(?=diff )/).map(parseFile);
    if (isTruncated) this.files.at(-1)?.lines.push({ text: "The rest is too long to show here.", tone: "yellow" });
  }

  /** Breaks its lines to fit, and returns how many rows they take. */
  fit(width: number): number {
    if (width === this.#width) return this.#rows.length;
    this.#width = width;
    this.#rows = [];
    this.starts = this.files.map((file) => {
      const start = this.#rows.push(file) - 1;
      for (const { text, tone } of file.lines)
        for (const piece of breakLine(text, width - 2)) this.#rows.push({ text: piece, tone });
      return start;
    });
    return this.#rows.length;
  }

  render(from: number, to: number): string[] {
    return this.#rows
      .slice(from, to)
      .map((row) => ("path" in row ? rule(row.path, row.change, this.#width) : ` ${paint(row.tone, row.text)}`));
  }
}

function parseFile(section: string): DiffFile {
  const texts = section.replace(/\n$/, "").split("\n");
  const parts = diffParts(texts);
  const header = texts.filter((_, index) => parts[index] === "meta");
  const count = (part: DiffPart): number => parts.filter((each) => each === part).length;
  const isBinary = header.some((line) => line.startsWith("Binary files "));
  const lines = texts.flatMap((text, index) => {
    const part = parts[index];
    if (part === "meta" && IN_TITLE.test(text)) return [];
    return { text: text.replaceAll("\t", "    "), tone: part ? TONES[part] : null };
  });
  return { path: pathInHeader(header), change: isBinary ? "binary" : `+${count("new")} −${count("old")}`, lines };
}

/** Unless the file has moved, `diff --git a/PATH b/PATH` has the same path twice, whatever spaces are in it. */
function pathInHeader(header: string[]): string {
  const moved = header.map((line) => /^(?:rename|copy) to (.*)/.exec(line)?.[1]).find(Boolean);
  const both = header[0]?.slice("diff --git ".length) ?? "";
  const [before, after] = [both.slice(0, both.length / 2), both.slice(Math.ceil(both.length / 2))];
  return moved ?? (before === after ? after : after.replace(/^("?)[^/]*\//, "$1"));
}

/** Breaks a line wherever it is full, since its spaces matter. Measuring by the character is many times quicker. */
function breakLine(line: string, width: number): string[] {
  if (line.length <= width && /^[ -~]*$/.test(line)) return [line];
  const pieces: string[] = [];
  let [start, end, used] = [0, 0, 0];
  const cut = (): number => pieces.push((start > 0 ? CONTINUED : "") + line.slice(start, end));
  for (const character of line) {
    // The emoji selector takes no column itself, but makes the character before it take two.
    const columns = character === "\ufe0f" ? 1 : characterWidth(character);
    if (used + columns > width && end > start) {
      cut();
      [start, used] = [end, CONTINUED.length];
    }
    used += columns;
    end += character.length;
  }
  cut();
  return pieces;
}
