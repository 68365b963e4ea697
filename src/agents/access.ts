import type { Agent } from "./invocation.ts";

/** Why an agent cannot be narrowed as the config asks. */
export interface AccessFault {
  key: "allowed_tools" | "mcp_config";
  message: string;
  remedy: string;
}

export function accessFaultsOf({ kind, allowedTools, mcpConfig }: Agent): AccessFault[] {
  const asked = [allowedTools && "allowed_tools", mcpConfig && "mcp_config"] as const;
  return asked.flatMap((key) =>
    key
      ? { key, message: `the ${kind} kind cannot honour ${key}`, remedy: `Remove ${key}, or use another agent.` }
      : [],
  );
}
