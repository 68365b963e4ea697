/** What pi's own files say, for when a flag of ours would displace it. */
import { join, resolve } from "node:path";
import { findExecutable } from "../../platform/executable.ts";
import { statOf } from "../../platform/files.ts";
import { canonical } from "../../platform/paths.ts";
import type { Json, Request } from "../adapter.ts";
import { extractOption, hasFlag } from "../arguments.ts";
import { isTrue, text } from "../json.ts";
import { foldersUpFrom, readSettings, underHome } from "../settings.ts";

/** The APPEND_SYSTEM.md that pi would find by itself. */
export function appendedPromptFile(request: Request): string | undefined {
  const folders = [...(trustsProject(request) ? [join(request.cwd, ".pi")] : []), agentFolder(request)];
  return folders.map((folder) => join(folder, "APPEND_SYSTEM.md")).find(statOf);
}

/** The tables of MCP servers that pi may load by itself. */
export function ownServers(request: Request): (Json | undefined)[] {
  const folders = [join(request.cwd, ".pi"), agentFolder(request)];
  return folders.map((folder) => readSettings(join(folder, "mcp.json"))?.mcpServers);
}

export function agentFolder({ cwd, env, extraArgs }: Pick<Request, "cwd" | "env" | "extraArgs">): string {
  const named = extractOption(extraArgs, ["--agent-dir"]).values.at(-1) || env.PI_CODING_AGENT_DIR || "~/.pi/agent";
  return named.startsWith("~/") ? underHome(env, named.slice(2)) : resolve(cwd, named);
}

function trustsProject(request: Request): boolean {
  const { cwd, env, executable, extraArgs } = request;
  // The older package has no notion of trust.
  if (canonical(findExecutable(executable, env, cwd) ?? "/").includes("/@mariozechner/")) return true;
  if (hasFlag(extraArgs, ["--no-approve", "-na"])) return false;
  if (hasFlag(extraArgs, ["--approve", "-a"])) return true;
  const folder = agentFolder(request);
  const saved = readSettings(join(folder, "trust.json"));
  const decisions: unknown[] = foldersUpFrom(canonical(cwd)).map((path) => saved?.[path]);
  const nearest = decisions.find((decision) => typeof decision === "boolean");
  return isTrue(nearest ?? text(readSettings(join(folder, "settings.json"))?.defaultProjectTrust) === "always");
}
