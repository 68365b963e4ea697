import { type Descriptor, wantsColour, writeAll } from "../../platform/terminal.ts";
import { colour, noColour, type Paint } from "../../text/paint.ts";

export const paint: Paint = wantsColour(1) ? colour : noColour;
export const paintMessage: Paint = wantsColour(2) ? colour : noColour;

let write: (fd: Descriptor, text: string) => boolean = writeAll;

/**
 * For a verb with deadlines to keep: from now on, output that nobody reads holds up nothing else. Returns a function
 * that waits for all of it to be written, after which output is written at once again.
 */
export async function writeInBackground(): Promise<() => Promise<void>> {
  const writer = new (await import("../../platform/background-writer.ts")).BackgroundWriter();
  write = (fd, text) => {
    writer.write(fd, text);
    return true;
  };
  return async () => {
    await writer.flushed();
    write = writeAll;
  };
}

/** Data, to stdout. False when nobody reads it any more. */
export function print(lines: string | string[]): boolean {
  return lines.length === 0 && Array.isArray(lines) ? true : write(1, `${[lines].flat().join("\n")}\n`);
}

/** JSON escapes the C0 controls itself; these others act on a terminal too. */
const escaped = (json: string): string =>
  json.replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);

export function printJson(value: unknown): boolean {
  return print(escaped(JSON.stringify(value, null, 2)));
}

export function printJsonLine(value: unknown): boolean {
  return print(escaped(JSON.stringify(value)));
}

/** A message, to stderr. */
export function say(message: string): void {
  write(2, `${message}\n`);
}

export function warn(message: string): void {
  say(paintMessage("yellow", message));
}
