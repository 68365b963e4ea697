/** Where each name in a private HOME is in the user's own, and the reverse. */
import { isAbsolute, join, relative } from "node:path";
import type { Environment } from "../platform/executable.ts";
import { canonical, home, isWithin } from "../platform/paths.ts";

/** These variables move a part of HOME. They would lead past the private HOME, so in there each part is in its usual place. */
export const MOVED_BY: Record<string, string> = {
  XDG_CONFIG_HOME: ".config",
  XDG_DATA_HOME: ".local/share",
  XDG_STATE_HOME: ".local/state",
  CARGO_HOME: ".cargo",
  NPM_CONFIG_USERCONFIG: ".npmrc",
  npm_config_userconfig: ".npmrc",
  PIP_CONFIG_FILE: ".config/pip/pip.conf",
  GIT_CONFIG_GLOBAL: ".gitconfig",
};

function partsOfHome(env: Environment): { name: string; path: string }[] {
  const moved = Object.entries(MOVED_BY).map(([variable, name]) => ({ name, path: env[variable] ?? "" }));
  const own = env.HOME || home();
  return [
    ...moved.filter(({ path }) => isAbsolute(path)).reverse(),
    ...[own, canonical(own)].map((path) => ({ name: ".", path })),
  ];
}

/** The user's own file or folder that `name`, such as `.config/git`, stands for. */
export function realPath(name: string, env: Environment): string {
  const part = partsOfHome(env).find((each) => each.name === "." || isWithin(name, each.name));
  return join(part?.path ?? "", relative(part?.name ?? "", name));
}

/** The names that one of the user's paths has in a private HOME. One outside HOME has none. */
export function namesInHome(path: string, env: Environment): string[] {
  const parts = partsOfHome(env).filter((part) => isWithin(path, part.path));
  return [...new Set(parts.map((part) => join(part.name, relative(part.path, path))))];
}
