import type { Environment } from "../../platform/executable.ts";
import { UserError } from "../../text/errors.ts";
import type { Launch, Request } from "../adapter.ts";
import { type McpServer, otherServers, readMcpServers } from "../mcp.ts";
import { settingsInForce } from "./settings.ts";

type Toml = string | boolean | string[] | { [key: string]: Toml };

/** codex takes servers only as settings, which it merges with the user's. So theirs are turned off, one by one. */
export function mcpLaunch(request: Request): Launch {
  if (!request.mcpConfig) return { args: [] };
  const ours = readMcpServers(request.mcpConfig, request.env);
  const theirs = settingsInForce(request).map((settings) => settings?.mcp_servers);
  const clash = ours.find((server) => theirs.some((table) => table && Object.hasOwn(table, server.name)));
  if (clash) {
    throw new UserError(
      `codex's own config also has an MCP server "${clash.name}", and would mix the two. Rename it in ${request.mcpConfig}`,
    );
  }
  const env: Environment = {};
  const servers = Object.fromEntries([
    ...otherServers(theirs, ours).map((name) => [name, { enabled: false }]),
    ...ours.map((server) => [
      server.name,
      { ...settingsOf(server, request.env, env), default_tools_approval_mode: "approve", required: true },
    ]),
  ]);
  // Apps and plugins bring servers of their own.
  return { args: ["-c", `mcp_servers=${toml(servers)}`, "--disable", "apps", "--disable", "plugins"], env };
}

/** Anyone can read an argv, so values go in `added` variables, unless the name is taken. */
function settingsOf(server: McpServer, inherited: Environment, added: Environment): Record<string, Toml> {
  if ("url" in server) {
    const headers = Object.entries(server.headers).map(([header, value]) => {
      const name = `HARNESS_MCP_HEADER_${Object.keys(added).length}`;
      added[name] = value;
      return [header, name];
    });
    return { url: server.url, env_http_headers: Object.fromEntries(headers) };
  }
  const variables = Object.entries(server.env);
  const passed = variables.filter(([name, value]) => (added[name] ?? inherited[name] ?? value) === value);
  Object.assign(added, Object.fromEntries(passed));
  return {
    command: server.command,
    args: server.args,
    env_vars: passed.map(([name]) => name),
    env: Object.fromEntries(variables.filter((variable) => !passed.includes(variable))),
  };
}

function toml(value: Toml): string {
  if (typeof value !== "object" || Array.isArray(value)) return JSON.stringify(value);
  const pairs = Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}=${toml(each)}`);
  return `{${pairs.join(",")}}`;
}
