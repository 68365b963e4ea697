import { appendFileSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { makePrivateFolder, PRIVATE_FILE, statOf } from "../platform/files.ts";
import type { Mask } from "../platform/mask.ts";
import { messageOf } from "../text/errors.ts";
import { plain } from "../text/plain.ts";
import { localTime } from "../text/time.ts";

/** A full-screen program may never end a line. */
const LONGEST_LINE = 64 * 1024;
// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these find escape sequences
const MOVES_DOWN = /\x1b\[[\d;]*[BEHdf]/g;
const MOVES_ALONG = /\x1b\[\d*[CG]/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above

export interface LogOptions {
  paths: { raw: string; text: string };
  /** For both logs and their rotated halves together. */
  maxBytes: number;
  mask: Mask;
  /** Told of the first write that fails. A full disk is no reason to end the resident. */
  warn(message: string): void;
}

/** The output of one life of a resident. The text is masked as it is written, while the values to mask are known. */
export class ResidentLog {
  readonly #options: LogOptions;
  readonly #decoder = new TextDecoder();
  #unfinished = "";
  #faulted = false;

  constructor(options: LogOptions) {
    this.#options = options;
  }

  write(bytes: Uint8Array): void {
    this.#append(this.#options.paths.raw, bytes);
    const text = this.#unfinished + this.#decoder.decode(bytes, { stream: true });
    const cut = endOfLines(text);
    this.#unfinished = text.slice(cut);
    this.#appendLines(text.slice(0, cut));
  }

  /** A line of Harness's own, between the program's. */
  note(message: string): void {
    this.#appendLines(this.#unfinished);
    this.#unfinished = "";
    this.#appendLines(`── ${localTime(Date.now())} ${message}`);
  }

  #appendLines(output: string): void {
    const text = this.#options.mask(readable(output));
    if (text !== "") this.#append(this.#options.paths.text, Buffer.from(text.endsWith("\n") ? text : `${text}\n`));
  }

  /** A full file becomes `PATH.1`. */
  #append(path: string, bytes: Uint8Array): void {
    try {
      const size = statOf(path)?.size;
      if (!size) makePrivateFolder(dirname(path));
      else if (size + bytes.length > this.#options.maxBytes / 4) renameSync(path, `${path}.1`);
      appendFileSync(path, bytes, { mode: PRIVATE_FILE });
    } catch (error) {
      if (!this.#faulted) this.#options.warn(`cannot write its log: ${messageOf(error)}`);
      this.#faulted = true;
    }
  }
}

/** Where to cut so that no secret is split: after a line, or in an endless one, at the last break in its text. */
function endOfLines(text: string): number {
  const end = text.lastIndexOf("\n") + 1;
  if (text.length - end < LONGEST_LINE) return end;
  const gap = Math.max(text.lastIndexOf("\r"), text.lastIndexOf("\x1b"));
  return text.length - gap < LONGEST_LINE ? gap : text.length;
}

/** Terminal output as lines. What a carriage return starts over, such as a progress bar, is kept as it ended. */
function readable(output: string): string {
  const lines = output.replace(MOVES_DOWN, "\n").replace(MOVES_ALONG, " ").split("\n");
  return lines.map((line) => line.split("\r").map(plain).findLast(Boolean) ?? "").join("\n");
}
