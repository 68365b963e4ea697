import { fstatSync, writeSync } from "node:fs";
import { codeOf, ifPossible } from "../text/errors.ts";
import { blockFor } from "./wait.ts";

export type Descriptor = 0 | 1 | 2;

/** The cheap test comes first, since loading `node:tty` takes milliseconds that a piped verb need not spend. */
export function isTerminal(fd: Descriptor): boolean {
  return (
    ifPossible(() => fstatSync(fd).isCharacterDevice() && process.getBuiltinModule("node:tty").isatty(fd)) ?? false
  );
}

/** Undefined when stdout is not a terminal. */
export function terminalWidth(): number | undefined {
  return (isTerminal(1) && process.stdout.columns) || undefined;
}

export function wantsColour(fd: Descriptor): boolean {
  return !process.env.NO_COLOR && process.env.TERM !== "dumb" && isTerminal(fd);
}

/** Writes all of it before returning, so nothing is lost at exit. False when the reader or the terminal has gone. */
export function writeAll(fd: Descriptor, data: string | Uint8Array): boolean {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") return false;
      blockFor(1);
    }
  }
  return true;
}
