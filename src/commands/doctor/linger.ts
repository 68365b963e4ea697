import type { Locations } from "../../config/locations.ts";
import { capture } from "../../platform/capture.ts";
import { inheritedEnvironment } from "../../platform/executable.ts";
import { statOf } from "../../platform/files.ts";
import { systemd } from "../../platform/service/systemd.ts";
import { oneLine } from "../../text/plain.ts";
import { serviceFor } from "../client/service.ts";
import { type Finding, ok, warning } from "./finding.ts";

/** Unless its user lingers, systemd ends the unit, and every run with it, at the last logout. */
export async function checkLinger(locations: Locations): Promise<Finding[]> {
  if (!statOf(systemd.fileOf(serviceFor(locations).name))) return [];
  const { ok: answered, output } = await capture(
    ["loginctl", "show-user", `${process.getuid?.()}`, "--property=Linger", "--value"],
    { env: inheritedEnvironment(), cwd: "/", timeoutMs: 10_000 },
  );
  if (answered && output === "yes") return [ok("serve", "the service starts at boot, and goes on after logout")];
  const message = answered
    ? "the service stops when you log out, and does not start at boot"
    : `the service may stop when you log out; loginctl could not say: ${oneLine(output)}`;
  return [warning("serve", message, "loginctl enable-linger")];
}
