import { findExecutable, inheritedEnvironment } from "../platform/executable.ts";
import { ADAPTERS, VENDOR_KINDS, type VendorKind } from "./kinds.ts";

/** The agent CLIs on this process's PATH. */
export function installedAgents(): VendorKind[] {
  const env = inheritedEnvironment();
  return VENDOR_KINDS.filter((kind) => findExecutable(ADAPTERS[kind].executable, env, process.cwd()));
}
