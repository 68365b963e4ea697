/** Reading the CLIs' own settings files. */
import { dirname, join } from "node:path";
import { type ParseError, parse } from "jsonc-parser";
import type { Environment } from "../platform/executable.ts";
import { MIB, readText, statOf } from "../platform/files.ts";
import { home } from "../platform/paths.ts";
import type { Json } from "./adapter.ts";
import { isObject } from "./json.ts";

/** A path under the home folder that the CLI will have. */
export const underHome = (env: Environment, path: string): string => join(env.HOME || home(), path);

/** A folder and each one above it, nearest first. */
export function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

/** A JSON object, which may have comments and trailing commas; undefined when the text is anything else. */
export function parseJsonc(source: string): Json | undefined {
  const errors: ParseError[] = [];
  const value: unknown = parse(source, errors, { allowTrailingComma: true });
  return isObject(value) && errors.length === 0 ? value : undefined;
}

/** Undefined when there is no such file, or it does not parse: the CLI will have its own say about that. */
export function readSettings(path: string, parser = parseJsonc): Json | undefined {
  return statOf(path)?.isFile() ? parser(readText(path, MIB)) : undefined;
}
