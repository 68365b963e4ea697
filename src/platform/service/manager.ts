import type { Environment } from "../executable.ts";

export const MANAGER_NAMES = ["systemd", "launchd"] as const;
export type ManagerName = (typeof MANAGER_NAMES)[number];

export const NATIVE_MANAGER: ManagerName = process.platform === "darwin" ? "launchd" : "systemd";

/** In each file that `service install` writes, so that it never replaces or removes one that somebody else wrote. */
export const MARK = "Written by `harness service install`";

export interface Service {
  /** Unique to the config. */
  name: string;
  argv: string[];
  env: Environment;
}

/** What differs between systemd and launchd. Commands are argv lists. */
export interface ServiceManager {
  fileOf(name: string): string;
  render(service: Service): string;
  /** Succeeds when the service is the one that is running. */
  isActive(name: string): string[];
  /** Starts it now and at each login. */
  start(name: string): string[][];
  /** Stops it now, and leaves it to be started again. */
  stop(name: string): string[];
  /** Undoes the rest of `start`, while the file is still there. */
  disable(name: string): string[][];
  /** What the user should know once it is installed. */
  notes(name: string): string[];
}
