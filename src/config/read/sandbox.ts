import { statOf } from "../../platform/files.ts";
import { isLoopbackHost, splitPort } from "../../platform/hosts.ts";
import { canonical, home, isWithin } from "../../platform/paths.ts";
import { readFields, type TableContext } from "../fields.ts";
import { SANDBOX_KEYS, type Sandbox } from "../sandbox.ts";
import type { HarnessFields } from "./context.ts";

/** For a harness that is confined, with the key or without. `workdir` is null when its steps never see that. */
export function readSandbox(fields: HarnessFields, workdir: string | null, context: TableContext): Sandbox {
  const { sandbox } = fields.values;
  const { report } = context;
  const place = fields.at(sandbox ? "sandbox" : "workdir");
  const { values, at } = readFields(SANDBOX_KEYS, sandbox instanceof Map ? sandbox : undefined, { ...context, place });
  const { domains = [], read = [], write = [] } = values;

  const holdsHome = (path: string): boolean => isWithin(canonical(home()), canonical(path));
  if (workdir && holdsHome(workdir)) {
    const remedy = `Set workdir to a project's folder${sandbox ? "" : ", or turn off the default with sandbox = false"}.`;
    report.error(place, "a sandbox cannot have the home folder in its workdir", remedy);
  }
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
