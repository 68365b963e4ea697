import { symlinkSync } from "node:fs";
import { optionalProgram } from "./programs.ts";
import { scenario } from "./sandbox.ts";

const TOOLS = ["bwrap", "socat", "curl", "which"].map((name) => [name, optionalProgram(name)]);

/** A scenario whose PATH has what `sandbox = true` needs, and curl. */
export function confinedScenario(name, body) {
  const withTools = (box) => {
    for (const [tool, path] of TOOLS) symlinkSync(path, box.path(`.tools/${tool}`));
    box.write(".gitconfig", "[user]\nname = User\nemail = user@example.com\n");
    return body(box);
  };
  scenario(name, withTools, { skip: TOOLS.some(([, path]) => !path) });
}

/** A server on this machine's loopback that answers "served". Returns its `HOST:PORT`. */
export function serveOnLoopback(box) {
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("served") });
  box.onDispose(() => server.stop(true));
  return `127.0.0.1:${server.port}`;
}

export const sh = (script) => ["sh", "-c", script];
