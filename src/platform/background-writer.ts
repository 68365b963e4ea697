import { write } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../text/errors.ts";
import { MIB } from "./files.ts";
import type { Descriptor } from "./terminal.ts";

const MOST_WAITING = 16 * MIB;

/**
 * Writes in order, off the main thread. A terminal after Ctrl-S, or a pipe that nobody reads, then holds up only the
 * output. What would pile up past 16 MiB is dropped, and stderr says so.
 */
export class BackgroundWriter {
  readonly #waiting: { fd: Descriptor; text: string }[] = [];
  #size = 0;
  #dropped = false;
  #draining: Promise<void> | undefined;

  write(fd: Descriptor, text: string): void {
    this.#dropped ||= this.#size > MOST_WAITING;
    if (this.#dropped) return;
    this.#size += text.length;
    const last = this.#waiting.at(-1);
    if (last?.fd === fd) last.text += text;
    else this.#waiting.push({ fd, text });
    this.#draining ??= this.#drain();
  }

  /** Resolves when all has been written. */
  async flushed(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) {
      await writeWhole(next.fd, Buffer.from(next.text));
      this.#size -= next.text.length;
      if (!this.#dropped) continue;
      this.#dropped = this.#size > MOST_WAITING;
      if (!this.#dropped) this.write(2, "harness: some output was dropped, since nothing was reading it\n");
    }
    this.#draining = undefined;
  }
}

/** Gives up when the reader or the terminal has gone. */
async function writeWhole(fd: Descriptor, bytes: Buffer): Promise<void> {
  for (let written = 0; written < bytes.length; ) {
    try {
      written += await writeSome(fd, bytes.subarray(written));
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") return;
      await sleep(20);
    }
  }
}

declare const Deno: Record<"stdout" | "stderr", { write(bytes: Uint8Array): Promise<number> }>;

/** Under Deno, `node:fs` writes to stdout and stderr on the main thread, even when asked with a callback. */
function writeSome(fd: Descriptor, bytes: Buffer): Promise<number> {
  if (typeof Bun === "undefined") return Deno[fd === 1 ? "stdout" : "stderr"].write(bytes);
  return new Promise((resolve, reject) => write(fd, bytes, (error, count) => (error ? reject(error) : resolve(count))));
}
