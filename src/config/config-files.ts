/** Which files a config is made of, and their text. It needs no parser, so a Tab can use it too. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { MIB, readText } from "../platform/files.ts";

/** Throws `FileError`. */
export function readConfigText(path: string): string {
  return readText(path, 16 * MIB);
}

/** In name order. Throws when the folder cannot be read. */
export function dropInsOf(folder: string): string[] {
  // Editors keep lock and swap files under names that start with a dot.
  const names = readdirSync(folder).filter((name) => name.endsWith(".toml") && !name.startsWith("."));
  return names.sort().map((name) => join(folder, name));
}
