import { dirname, join, resolve } from "node:path";
import { statOf } from "../platform/files.ts";
import { canonical, expandHome, home, xdgFolder } from "../platform/paths.ts";
import { LONGEST_SOCKET_PATH } from "../platform/socket.ts";

export const CONFIG_NAME = "harness.toml";

/** Where everything is, decided without reading any config. */
export interface Locations {
  config: string;
  /** Whether `config` is the file at the default place, however it was named. */
  isDefault: boolean;
  /** Whether a flag or a variable named it, which turns off the search for a project. */
  isExplicit: boolean;
  state: string;
  socket: string;
}

export function locate(flags: { config?: string; socket?: string }): Locations {
  const { HARNESS_CONFIG, HARNESS_STATE_DIR, HARNESS_SOCKET } = process.env;
  const standard = join(xdgFolder("XDG_CONFIG_HOME", ".config"), CONFIG_NAME);
  const named = absolute(flags.config || HARNESS_CONFIG);
  const isDefault = !named || canonical(named) === canonical(standard);
  const config = isDefault ? standard : named;
  const stateHome = xdgFolder("XDG_STATE_HOME", ".local/state");
  const state = absolute(HARNESS_STATE_DIR) ?? (isDefault ? stateHome : join(stateHome, "configs", hashPath(config)));
  const socket = absolute(flags.socket || HARNESS_SOCKET) ?? socketFor(state);
  return { config, isDefault, isExplicit: named !== undefined, state, socket };
}

const absolute = (path: string | undefined): string | undefined => (path ? resolve(expandHome(path)) : undefined);

/** FNV-1a. It only has to tell one user's paths apart, and loading `node:crypto` would slow every verb. */
function hashPath(path: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(canonical(path))) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16).padStart(16, "0");
}

/** The fallback depends on no variable, so a service and a shell agree on it. */
function socketFor(state: string): string {
  const beside = join(canonical(state), "serve.sock");
  if (Buffer.byteLength(beside) <= LONGEST_SOCKET_PATH) return beside;
  return `/tmp/harness-${process.getuid?.()}/${hashPath(state)}.sock`;
}

/** The nearest `harness.toml` at or above `from` that is the user's own and not the main config. Stops at home. */
export function findProjectFile(from: string, locations: Locations): string | undefined {
  const top = canonical(home());
  for (let folder = canonical(from); ; folder = dirname(folder)) {
    const path = join(folder, CONFIG_NAME);
    const stats = statOf(path);
    if (stats?.isFile() && stats.uid === process.getuid?.()) {
      return canonical(path) === canonical(locations.config) ? undefined : path;
    }
    if (folder === top || folder === dirname(folder)) return undefined;
  }
}

/** The project that a verb run here is about, if any. */
export function currentProjectFile(locations: Locations): string | undefined {
  return locations.isExplicit ? undefined : findProjectFile(process.cwd(), locations);
}
