import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { ifPossible } from "../text/errors.ts";

export function home(): string {
  return process.env.HOME || homedir();
}

export function expandHome(path: string): string {
  return path === "~" || path.startsWith("~/") ? join(home(), path.slice(1)) : path;
}

/** The reverse of `expandHome`, for display. */
export function abbreviateHome(path: string): string {
  const folder = home();
  return path === folder || path.startsWith(`${folder}/`) ? `~${path.slice(folder.length)}` : path;
}

/** Harness's folder under an XDG base directory. The specification has a relative value ignored. */
export function xdgFolder(variable: string, fallback: string): string {
  const base = process.env[variable];
  return join(base && isAbsolute(base) ? base : join(home(), fallback), "harness");
}

/** The path with symlinks resolved, as far as it exists. */
export function canonical(path: string): string {
  const absolute = resolve(path);
  return ifPossible(() => realpathSync(absolute)) ?? join(canonical(dirname(absolute)), basename(absolute));
}

/** Whether `path` is `folder` or lies below it, going by their spelling alone. */
export const isWithin = (path: string, folder: string): boolean => join(path, "/").startsWith(join(folder, "/"));

export const isWithinAny = (path: string, folders: string[]): boolean => folders.some((each) => isWithin(path, each));
