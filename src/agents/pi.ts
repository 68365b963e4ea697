import { join } from "node:path";
import { UserError } from "../text/errors.ts";
import { type Adapter, type Launch, PROVIDER_KEYS, type Request } from "./adapter.ts";
import { option, toolsOf } from "./arguments.ts";
import { otherServers, readMcpServers } from "./mcp.ts";
import { appendedPromptFile, ownServers } from "./pi/settings.ts";
import { type Memo, read } from "./pi/stream.ts";

export const pi: Adapter<Memo> = {
  executable: "pi",
  turns: "counted",
  spend: "cost",
  systemPrompt: true,
  withoutAutoAccept: "pi runs every tool without asking all the same",
  honours: ["allowed_tools", "mcp_config"],
  resumes: {
    args: ["--continue", "-c", "--session", "--session-id"],
    missing: /No session found|Fork this session/,
    byHand: (id) => ["--session", id],
  },
  billingVariables: PROVIDER_KEYS,
  login: "pi (then /login)",

  invoke(request) {
    const tools = toolsOf(request, ["read", "grep", "find", "ls"]);
    const mcp = mcpLaunch(request);
    return {
      ...mcp,
      args: [
        ...["-p", "--mode", "json"],
        ...option("--model", request.model),
        ...(tools?.length === 0 ? ["--no-tools"] : option("--tools", tools?.join(","))),
        ...mcp.args,
        ...option("--session", request.resume),
        ...systemPromptArgs(request),
        ...request.extraArgs,
      ],
    };
  },
  // The older pi has no `--`. Both take a leading `@` for a file, and let an unknown flag swallow the next argument.
  promptArgs: (prompt, { extraArgs }) => (/^[-@]/.test(prompt) || extraArgs.at(-1)?.startsWith("-") ? null : [prompt]),
  read,
  readLog(line) {
    const [, name] = /^ {2}([\w-]+): (failed|needs sign-in)/.exec(line) ?? [];
    return name ? [{ type: "dead server", name }] : undefined;
  },
};

/** The flag may be repeated, but it displaces the APPEND_SYSTEM.md that pi would have found, so that is passed too. */
function systemPromptArgs(request: Request): string[] {
  if (!request.systemPrompt) return [];
  const flag = "--append-system-prompt";
  const theirs = request.extraArgs.includes(flag) ? undefined : appendedPromptFile(request);
  return [flag, request.systemPrompt.text, ...option(flag, theirs)];
}

/** Only an extension can add servers for one run. The user's own cannot be kept from starting, but their tools are hidden. */
function mcpLaunch(request: Request): Launch {
  if (!request.mcpConfig) return { args: [] };
  const ours = readMcpServers(request.mcpConfig);
  const theirs = otherServers(ownServers(request), []);
  const clash = ours.find(({ name }) => theirs.includes(name));
  if (clash) {
    throw new UserError(
      `pi's own config also has an MCP server "${clash.name}", which it would use instead. Rename it in ${request.mcpConfig}`,
    );
  }
  const servers = JSON.stringify(ours.map(({ name, asWritten }) => [name, { exposure: "direct", ...asWritten }]));
  // pi tells of a server that failed only in a notice for its screen, so those are sent to stderr.
  // After 10 s it goes on without a slow one, which has failed too if the model's last turn still lacks its tools.
  const extension = `export default (pi) => {
  const servers = ${servers};
  servers.forEach(([name, server]) => pi.registerMcpServer(name, server));
  let isSlow = false;
  let missing = [];
  pi.on("session_start", (_, { ui }) => {
    ui.notify = (notice) => {
      isSlow ||= notice.includes("still connecting");
      console.error(notice);
    };
  });
  const hasTools = (name) => pi.getAllTools().some((tool) => tool.name.startsWith("mcp__" + name.replace(/\\W/g, "_") + "__"));
  pi.on("turn_start", () => void (missing = servers.filter(([name]) => isSlow && !hasTools(name))));
  pi.on("agent_end", () => missing.forEach(([name]) => console.error("  " + name + ": failed: still connecting")));
};\n`;
  const path = join(request.folder, "mcp-servers.js");
  const hidden = theirs.map((name) => `mcp__${name.replace(/\W/g, "_")}__*`);
  return { args: ["-e", path, ...option("--exclude-tools", hidden.join(","))], files: { [path]: extension } };
}
