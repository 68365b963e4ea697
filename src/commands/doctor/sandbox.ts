import { sandboxFault } from "../../sandbox/wrapper/probe.ts";
import { error, type Finding, type HarnessWithEnv, named, ok } from "./finding.ts";

export async function checkSandbox(harnesses: HarnessWithEnv[], servePath: string | undefined): Promise<Finding[]> {
  const users = harnesses.filter(({ harness }) => harness.mode === "oneshot" && harness.sandbox);
  if (users.length === 0) return [];
  const fault = await sandboxFault(servePath);
  if (!fault) return [ok("sandbox", `the sandbox (for ${named(users)}) runs a confined command`)];
  return [error("sandbox", fault, `Until that is mended, every run of ${named(users)} fails.`)];
}
