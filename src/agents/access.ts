import { FileError } from "../platform/files.ts";
import type { Agent } from "./invocation.ts";
import { ADAPTERS, adapterOf, VENDOR_KINDS } from "./kinds.ts";
import { readMcpServers } from "./mcp.ts";

/** Why an agent cannot be narrowed as the config asks. */
export interface AccessFault {
  key: "allowed_tools" | "mcp_config";
  message: string;
  remedy: string;
}

export function accessFaultsOf({ kind, allowedTools, mcpConfig }: Agent): AccessFault[] {
  const refusal = (key: AccessFault["key"]): AccessFault | undefined => {
    if (adapterOf(kind)?.honours.includes(key)) return undefined;
    const able = VENDOR_KINDS.filter((each) => ADAPTERS[each].honours.includes(key));
    const remedy = `Remove ${key}, or use one of ${able.join(", ")}.`;
    return { key, message: `the ${kind} kind cannot honour ${key}`, remedy };
  };
  return [
    allowedTools && refusal("allowed_tools"),
    mcpConfig && (refusal("mcp_config") ?? faultInFile(mcpConfig)),
  ].flatMap((fault) => fault || []);
}

function faultInFile(path: string): AccessFault | undefined {
  try {
    readMcpServers(path);
    return undefined;
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    return { key: "mcp_config", message: `mcp_config ${error.message}`, remedy: error.remedy };
  }
}
