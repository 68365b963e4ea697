/** The names in a config, without the checks and the places that make a load too slow for a Tab. */

import { basename, dirname, resolve } from "node:path";
import type { Json } from "../../agents/adapter.ts";
import { nativeToml } from "../../platform/native.ts";
import { expandHome } from "../../platform/paths.ts";
import { dropInsOf, readConfigText } from "../config-files.ts";
import { exceededLimit } from "../size.ts";

const parse = nativeToml ?? (await portableToml());

export function skimMain(path: string): { harnesses: string[]; profiles: string[] } {
  const top = read(path);
  const folder: unknown = top.server?.harness_d;
  const dropIns = typeof folder === "string" ? tomlFilesIn(resolve(dirname(path), expandHome(folder))) : [];
  return { harnesses: [top, ...dropIns.map(read)].flatMap(harnessesOf), profiles: tablesIn(top.profile) };
}

export function skimProject(path: string): { name: string; harnesses: string[] } {
  const top = read(path);
  const name: unknown = top.project?.name;
  return { name: typeof name === "string" ? name : basename(dirname(path)), harnesses: harnessesOf(top) };
}

function harnessesOf(top: Json): string[] {
  const bare = tablesIn(top).filter((name) => typeof top[name]?.harness === "string");
  return [...tablesIn(top.harness), ...bare];
}

function tablesIn(table: Json = {}): string[] {
  return Object.keys(table).filter((key) => typeof table[key] === "object");
}

/** A file that cannot be read or parsed, or is over a limit, has no names. */
function read(path: string): Json {
  try {
    const text = readConfigText(path);
    return exceededLimit(text) ? {} : (parse(text) as Json);
  } catch {
    return {};
  }
}

function tomlFilesIn(folder: string): string[] {
  try {
    return dropInsOf(folder);
  } catch {
    return [];
  }
}

async function portableToml(): Promise<(text: string) => unknown> {
  const { parseDocument, plainOf } = await import("../document.ts");
  return (text) => plainOf(parseDocument("", text, { error() {}, warning() {} }) ?? new Map());
}
