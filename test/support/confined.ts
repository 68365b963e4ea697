import { symlinkSync } from "node:fs";
import { HARNESS, IS_ROOT, optionalProgram } from "./programs.ts";
import { scenario } from "./sandbox.ts";

const TOOLS = ["bwrap", "socat", "curl", "which"].map((name) => [name, optionalProgram(name)]);

const UNSHARE = optionalProgram("unshare");

export const CAN_CONFINE = TOOLS.every(([, path]) => path);

/** A scenario whose PATH has what `sandbox = true` needs, and curl. */
export function confinedScenario(name, body, { skip = false } = {}) {
  const withTools = (box) => {
    for (const [tool, path] of TOOLS) symlinkSync(path, box.path(`.tools/${tool}`));
    box.confinesByDefault = true;
    box.write(".gitconfig", "[user]\nname = User\nemail = user@example.com\n");
    return body(box);
  };
  scenario(name, withTools, { skip: skip || !CAN_CONFINE });
}

/** Once as root and once as an ordinary user. Whichever the tests do not run as is played in a user namespace. */
export function confinedScenarioForEachUser(name, body) {
  const [own, other, id] = IS_ROOT ? ["root", "an ordinary user", 1000] : ["an ordinary user", "root", 0];
  const asOther = (box) => {
    box.program = [UNSHARE, `--map-user=${id}`, `--map-group=${id}`, ...HARNESS];
    return body(box);
  };
  confinedScenario(`${name}, as ${own}`, body);
  confinedScenario(`${name}, as ${other}`, asOther, { skip: !UNSHARE });
}

/** A server on this machine's loopback that answers "served". Returns its `HOST:PORT`. */
export function serveOnLoopback(box) {
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("served") });
  box.onDispose(() => server.stop(true));
  return `127.0.0.1:${server.port}`;
}

export const sh = (script) => ["sh", "-c", script];
