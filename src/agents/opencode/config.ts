/** opencode takes what is particular to one run as inline config, which it merges over its files. */
import { join } from "node:path";
import type { Environment } from "../../platform/executable.ts";
import { UserError } from "../../text/errors.ts";
import type { Json, Request } from "../adapter.ts";
import { hasFlag, toolsOf } from "../arguments.ts";
import { list, text } from "../json.ts";
import { type McpServer, otherServers, readMcpServers } from "../mcp.ts";
import { foldersUpFrom, parseJsonc, readSettings, underHome } from "../settings.ts";

/** A list of tools needs an agent of our own: the user's permissions for the default agent would beat top-level ones. */
export const OWN_AGENT = "harness";

export const toolsFor = (request: Request): string[] | null => toolsOf(request, ["read", "grep", "glob", "list"]);

export function inlineConfig(request: Request): Environment {
  const { systemPrompt, mcpConfig, env } = request;
  const tools = toolsFor(request);
  const theirs = parseJsonc(env.OPENCODE_CONFIG_CONTENT || "{}");
  // That agent only proposes, and then reports success.
  const plans = [theirs, ...configFiles(request)].some((file) => text(file?.default_agent) === "plan");
  // A Pod's config cannot be read from here. Without the agent, one that asks for it is an error.
  const agents = {
    ...(request.sandboxed && !hasFlag(request.extraArgs, ["--agent"]) && { plan: { disable: true } }),
    ...(tools && { [OWN_AGENT]: { mode: "primary", permission: only(tools, request) } }),
  };
  const hasAgents = Object.keys(agents).length > 0;
  if (!systemPrompt && !hasAgents && !mcpConfig && !plans) return {};
  if (!theirs) throw new UserError("OPENCODE_CONFIG_CONTENT is not a JSON object, so nothing can be added to it");
  const config = {
    ...theirs,
    ...(plans && { default_agent: "build" }),
    ...(systemPrompt && { instructions: [systemPrompt.path, ...list(theirs.instructions)] }),
    ...(hasAgents && { agent: { ...theirs.agent, ...agents } }),
    ...(mcpConfig && { mcp: onlyServers(readMcpServers(mcpConfig, env), request) }),
  };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) };
}

/** The last rule that matches wins. `external_directory` is no tool, but leave to use one outside the workdir. */
function only(tools: string[], { readOnly }: Request): Record<string, string> {
  const allowed = Object.fromEntries(tools.map((tool) => [tool, "allow"]));
  return { "*": "deny", external_directory: readOnly ? "allow" : "ask", doom_loop: "ask", ...allowed };
}

function onlyServers(ours: McpServer[], request: Request): Record<string, object> {
  const theirs = configFiles(request).map((file) => file?.mcp);
  return Object.fromEntries([
    ...otherServers(theirs, ours).map((name) => [name, { enabled: false }]),
    ...ours.map((server) => [
      server.name,
      "url" in server
        ? { type: "remote", url: server.url, headers: server.headers, enabled: true }
        : { type: "local", command: [server.command, ...server.args], environment: server.env, enabled: true },
    ]),
  ]);
}

function configFiles({ cwd, env }: Request): (Json | undefined)[] {
  const global = join(env.XDG_CONFIG_HOME || underHome(env, ".config"), "opencode");
  const project = foldersUpFrom(cwd).flatMap((folder) => [folder, join(folder, ".opencode")]);
  const folders = [global, underHome(env, ".opencode"), ...project, env.OPENCODE_CONFIG_DIR ?? []].flat();
  const paths = folders.flatMap((folder) => [join(folder, "opencode.json"), join(folder, "opencode.jsonc")]);
  return [join(global, "config.json"), ...paths, env.OPENCODE_CONFIG ?? []].flat().map((path) => readSettings(path));
}
