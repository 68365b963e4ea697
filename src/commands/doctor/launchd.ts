/** What macOS keeps from a launchd agent and not from a terminal, so that a run by hand does not show it. */
import { readFileSync } from "node:fs";
import type { Locations } from "../../config/locations.ts";
import { type Harness, promptFilesOf } from "../../config/model.ts";
import { statOf } from "../../platform/files.ts";
import { abbreviateHome, canonical, expandHome, isWithin } from "../../platform/paths.ts";
import { BACKGROUND, launchd, NO_DESKTOP } from "../../platform/service/launchd.ts";
import { serviceFor } from "../service.ts";
import { type Finding, type HarnessWithEnv, named, warning } from "./finding.ts";

const GUARDED = ["~/Desktop", "~/Documents", "~/Downloads", "~/Library/Mobile Documents", "~/Library/CloudStorage"];

export function checkLaunchd(locations: Locations, harnesses: HarnessWithEnv[]): Finding[] {
  const { name, argv } = serviceFor(locations);
  const file = launchd[0].fileOf(name);
  if (!statOf(file)) return [];
  const findings = [...GUARDED, "/Volumes"].flatMap((folder) => {
    const users = harnesses.filter(({ harness }) => pathsOf(harness).some((path) => isIn(path, expandHome(folder))));
    if (users.length === 0) return [];
    const message = `macOS may deny the service ${folder} (for ${named(users)}), though a run by hand works`;
    const remedy = `Move those files, or give ${abbreviateHome(argv[0] ?? "")} Full Disk Access in System Settings.`;
    return warning("serve", message, remedy);
  });
  if (!readFileSync(file, "utf8").includes(BACKGROUND)) return findings;
  const remedy = "Put the agents' keys in env_file, or log in at the screen and run `harness service install`.";
  return [warning("serve", `the service runs ${NO_DESKTOP}`, remedy), ...findings];
}

function pathsOf(harness: Harness): string[] {
  const own = harness.mode === "oneshot" ? [...promptFilesOf(harness), harness.watch ?? []].flat() : [];
  return [harness.file, harness.workdir, ...harness.envFiles, ...own];
}

/** A Mac's disk ignores case. */
const isIn = (path: string, folder: string): boolean =>
  isWithin(canonical(path).toLowerCase(), canonical(folder).toLowerCase());
