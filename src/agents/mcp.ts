/** The file that `mcp_config` names: `{"mcpServers": {"NAME": {…}}}`, as most CLIs and editors have it. */
import { readFileSync } from "node:fs";
import type { Environment } from "../platform/executable.ts";
import { FileError, MIB, readText } from "../platform/files.ts";
import type { Json } from "./adapter.ts";
import { entries, list, parseObject, text } from "./json.ts";

export type McpServer = { name: string; asWritten: Json } & (
  | { command: string; args: string[]; env: Environment }
  | { url: string; headers: Record<string, string> }
);

const SHAPE = 'Write {"mcpServers": {"NAME": {"command": "…", "args": […]}}}, or give a server a "url".';

/** The servers, with `${NAME}` and `${NAME:-default}` filled in from `env`. Throws `FileError`. */
export function readMcpServers(path: string, env: Environment = {}): McpServer[] {
  const source = readText(path, MIB);
  // Some CLIs are given the file itself, so it has to be strict JSON.
  if (readFileSync(path, "utf8").startsWith("\uFEFF"))
    throw new FileError("starts with a byte order mark", path, "Save it as UTF-8 without one.");
  const file = parseObject(source);
  if (!file) throw new FileError("is not a JSON object (has it a comment, or a trailing comma?)", path, SHAPE);
  const servers = file.mcpServers;
  if (!servers || typeof servers !== "object" || Array.isArray(servers))
    throw new FileError('has no "mcpServers" object', path, SHAPE);

  const fill = (value: unknown): string =>
    text(value).replace(
      /\$\{(\w+)(?::-([^}]*))?\}/g,
      (whole, name, fallback) => env[name] || (fallback ?? env[name] ?? whole),
    );
  const fillEach = (table: Json | undefined) =>
    Object.fromEntries(entries(table).map(([key, value]) => [key, fill(value)]));

  return entries(servers).map(([name, server]) => {
    if (!/^[\w-]+$/.test(name))
      throw new FileError(
        `names a server ${JSON.stringify(name)}`,
        path,
        "Use only letters, digits, _ and - in a name.",
      );
    const asWritten = server ?? {};
    const args = list(server?.args);
    const values = [...args, ...[server?.env, server?.headers].flatMap(entries).map(([, value]) => value)];
    if (values.some((value) => typeof value !== "string"))
      throw new FileError(
        `gives "${name}" an argument, variable or header that is not a string`,
        path,
        "Put it in quotes.",
      );
    if (text(server?.command))
      return { name, asWritten, command: fill(server?.command), args: args.map(fill), env: fillEach(server?.env) };
    if (text(server?.url)) return { name, asWritten, url: fill(server?.url), headers: fillEach(server?.headers) };
    throw new FileError(`gives "${name}" neither a command nor a url`, path, SHAPE);
  });
}

/** The names of the servers in the user's own tables of them that are not among ours. */
export function otherServers(tables: (Json | undefined)[], ours: McpServer[]): string[] {
  const names = new Set(tables.flatMap(entries).map(([name]) => name));
  return [...names].filter((name) => !ours.some((server) => server.name === name));
}
