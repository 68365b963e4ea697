import { closeSync, fstatSync, openSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { makePrivateFolder, PRIVATE_FILE } from "../platform/files.ts";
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

/** Appends to a file, which becomes `PATH.1` when it is full. */
class RotatingFile {
  readonly #path: string;
  readonly #maxBytes: number;
  #fd: number | undefined;
  #size = 0;

  constructor(path: string, maxBytes: number) {
    this.#path = path;
    this.#maxBytes = maxBytes;
  }

  append(bytes: Uint8Array): void {
    if (this.#fd === undefined) {
      makePrivateFolder(dirname(this.#path));
      this.#fd = openSync(this.#path, "a", PRIVATE_FILE);
      this.#size = fstatSync(this.#fd).size;
    }
    if (this.#size > 0 && this.#size + bytes.length > this.#maxBytes) {
      this.close();
      renameSync(this.#path, `${this.#path}.1`);
      this.append(bytes);
    } else {
      writeFileSync(this.#fd, bytes);
      this.#size += bytes.length;
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}

export interface LogOptions {
  paths: { raw: string; text: string };
  /** For both logs and their rotated halves together. */
  maxBytes: number;
  mask: Mask;
  /** Told of the first write that fails. A full disk is no reason to end the resident. */
  onFault(cause: string): void;
}

/** The output of one life of a resident. The text is masked as it is written, while the values to mask are known. */
export class ResidentLog {
  readonly #raw: RotatingFile;
  readonly #text: RotatingFile;
  readonly #options: LogOptions;
  readonly #decoder = new TextDecoder();
  #unfinished = "";
  #faulted = false;

  constructor(options: LogOptions) {
    this.#options = options;
    this.#raw = new RotatingFile(options.paths.raw, options.maxBytes / 4);
    this.#text = new RotatingFile(options.paths.text, options.maxBytes / 4);
  }

  write(bytes: Uint8Array): void {
    this.#append(this.#raw, bytes);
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

  close(): void {
    this.#raw.close();
    this.#text.close();
  }

  #appendLines(output: string): void {
    const text = this.#options.mask(readable(output));
    if (text !== "") this.#append(this.#text, Buffer.from(text.endsWith("\n") ? text : `${text}\n`));
  }

  #append(file: RotatingFile, bytes: Uint8Array): void {
    try {
      file.append(bytes);
    } catch (error) {
      if (!this.#faulted) this.#options.onFault(messageOf(error));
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
