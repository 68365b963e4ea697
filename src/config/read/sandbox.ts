import { statOf } from "../../platform/files.ts";
import { isLoopbackHost, splitPort } from "../../platform/hosts.ts";
import { canonical, home, isWithin } from "../../platform/paths.ts";
import { type Fields, readFields, type TableContext } from "../fields.ts";
import { type SANDBOX_KEY, SANDBOX_KEYS, type Sandbox } from "../sandbox.ts";

export function readSandbox(
  fields: Fields<{ sandbox: typeof SANDBOX_KEY }>,
  workdir: string,
  context: TableContext,
): Sandbox | null {
  const { sandbox } = fields.values;
  if (!sandbox) return null;
  const { report } = context;
  const place = fields.at("sandbox");
  const { values, at } = readFields(SANDBOX_KEYS, sandbox === true ? undefined : sandbox, { ...context, place });
  const { domains = [], read = [], write = [] } = values;

  const holdsHome = (path: string): boolean => isWithin(canonical(home()), canonical(path));
  if (holdsHome(workdir))
    report.error(place, "a sandbox cannot have the home folder in its workdir", "Set workdir to a project's folder.");
  for (const [key, paths] of [["read", read] as const, ["write", write] as const]) {
    if (paths.some(holdsHome))
      report.error(at(key), `sandbox.${key} cannot take in the whole home folder`, "Name the folders that it needs.");
    for (const path of paths.filter((each) => !statOf(each)))
      report.warning(at(key), `sandbox.${key} has no effect on ${path}, which does not exist`, "Create it first.");
  }
  for (const { host, port } of domains.map(splitPort)) {
    if (isLoopbackHost(host) && !port)
      report.error(at("domains"), `${host} would open every service of this machine`, `Name a port: "${host}:8080".`);
    if (port && port > 65_535) report.error(at("domains"), `${port} is not a port`, "Ports go up to 65535.");
  }
  const { pass_env: passEnv = [], unix_sockets: unixSockets } = values;
  return { domains, read, write, passEnv, unixSockets, byDefault: !fields.has("sandbox") };
}
