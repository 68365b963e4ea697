import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, isAbsolute } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Option } from "@commander-js/extra-typings";
import type { Locations } from "../config/locations.ts";
import { type Captured, capture } from "../platform/capture.ts";
import { type Environment, findExecutable, inheritedEnvironment } from "../platform/executable.ts";
import { statOf, writeAtomically } from "../platform/files.ts";
import { sha256 } from "../platform/native.ts";
import { ownArgv } from "../platform/own-program.ts";
import { abbreviateHome, canonical } from "../platform/paths.ts";
import { launchd } from "../platform/service/launchd.ts";
import {
  MANAGER_NAMES,
  MARK,
  type ManagerName,
  NATIVE_MANAGER,
  type Service,
  type ServiceManager,
} from "../platform/service/manager.ts";
import { systemd } from "../platform/service/systemd.ts";
import { MINUTE } from "../text/duration.ts";
import { UserError } from "../text/errors.ts";
import { oneLine, shellWords } from "../text/plain.ts";
import { serveStatus } from "./client/control.ts";
import { print, printJson, say } from "./print/output.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

const MANAGERS = { systemd, launchd };

interface Target {
  manager: ServiceManager;
  service: Service;
  file: string;
}

function locateService({ locations }: Context, name: ManagerName): Target {
  const manager = MANAGERS[name];
  const service = serviceFor(locations);
  return { manager, service, file: manager.fileOf(service.name) };
}

export function declare({ verb, act }: Kit): void {
  const service = verb("service", "keep serve running under systemd or launchd", "install", "print").addOption(
    new Option("--manager <manager>", "which service manager").choices(MANAGER_NAMES).default(NATIVE_MANAGER),
  );
  for (const [name, description, action] of [
    ["install", "write the service and start it; again, to restart it with this shell's PATH", install],
    ["uninstall", "stop the service and remove it", uninstall],
    ["print", "print what install would write", printFile],
  ] as const) {
    service
      .command(name)
      .description(description)
      .action(act((context) => action(context, locateService(context, service.opts().manager))));
  }
}

function printFile(context: Context, { manager, service, file }: Target): number {
  const text = manager.render(service);
  if (context.json) printJson({ file, text });
  else print(text.trimEnd());
  return EXIT.ok;
}

/** Writes the service's file and starts it, in place of an earlier one. */
async function install(context: Context, { manager, service, file }: Target): Promise<number> {
  const wasActive = isOurs(file) && (await tryCommand(manager.isActive(service.name))).ok;
  if (wasActive) await stop(manager, service.name);
  else if (await serveStatus(context.locations)) {
    throw new UserError(
      "serve is already running outside the service. Stop it first: `harness daemon stop --keep-runs`",
    );
  }
  const commands = manager.start(service.name);
  requireProgram(commands[0]?.[0] ?? "");
  mkdirSync(dirname(file), { recursive: true });
  writeAtomically(file, manager.render(service));
  for (const command of commands) await runOrThrow(command);

  if (context.json) printJson({ file, installed: true });
  else print(`Installed and started ${abbreviateHome(file)}`);
  say(`It has this shell's ${Object.keys(service.env).join(", ")}.`);
  say("It has none of its API keys: put those in a harness's env_file.");
  const { withheld } = carriedFrom(inheritedEnvironment());
  if (withheld.length > 0) say(`A proxy's login is a secret too, so ${withheld.join(", ")} must also go there.`);
  for (const note of manager.notes(service.name)) say(note);
  say("`harness doctor` checks that it is up and finds your agents.");
  return EXIT.ok;
}

async function uninstall(context: Context, { manager, service, file }: Target): Promise<number> {
  const removed = await uninstallService(manager, service.name);
  if (context.json) printJson({ file, removed });
  else if (removed) print(`Stopped and removed ${abbreviateHome(file)}`);
  else say(`There is no service at ${abbreviateHome(file)}.`);
  if (removed) say("Runs that were under way go on; `harness stop --all` cancels them.");
  return EXIT.ok;
}

/** The service that serves what `harness serve` would, started from this shell. */
export function serviceFor({ config, isDefault, state, socket }: Locations): Service {
  const shell = inheritedEnvironment();
  const folders = new Set((shell.PATH ?? "/usr/bin:/bin").split(delimiter).filter(isAbsolute));
  const env: Environment = {
    PATH: [...folders].join(delimiter),
    ...carriedFrom(shell).env,
    ...(shell.HARNESS_STATE_DIR && { HARNESS_STATE_DIR: state }),
  };
  const flags = [...(isDefault ? [] : ["--config", config]), "--socket", socket];
  return {
    name: isDefault ? "harness" : `harness-${sha256(canonical(config)).slice(0, 8)}`,
    argv: [...ownArgv(), "serve", "--keep-runs", "--keep-going", ...flags],
    env,
  };
}

/** Returns false when no service was installed. */
async function uninstallService(manager: ServiceManager, name: string): Promise<boolean> {
  const file = manager.fileOf(name);
  if (!isOurs(file)) return false;
  if ((await tryCommand(manager.isActive(name))).ok) await stop(manager, name);
  // With the service stopped and its file gone, a manager that cannot be reached has nothing left to start.
  for (const command of manager.disable(name)) await tryCommand(command);
  rmSync(file);
  return true;
}

/** False when there is no such file. Throws when it is somebody else's. */
function isOurs(file: string): boolean {
  if (!statOf(file)) return false;
  if (readFileSync(file, "utf8").includes(MARK)) return true;
  throw new UserError(`${abbreviateHome(file)} was not written by \`harness service install\`. Move it away first`);
}

/** launchd answers before the service has gone, and refuses to start it until then. */
async function stop(manager: ServiceManager, name: string): Promise<void> {
  await runOrThrow(manager.stop(name));
  const deadline = Date.now() + MINUTE;
  while (Date.now() < deadline && (await tryCommand(manager.isActive(name))).ok) await sleep(100);
}

function requireProgram(program: string): void {
  if (findExecutable(program, inheritedEnvironment(), "/")) return;
  throw new UserError(`${program} was not found on PATH. Run \`harness serve\` in tmux, or under your own supervisor`);
}

const tryCommand = (command: string[]): Promise<Captured> =>
  capture(command, { env: inheritedEnvironment(), cwd: "/", timeoutMs: 2 * MINUTE });

async function runOrThrow(command: string[]): Promise<void> {
  const { ok, output } = await tryCommand(command);
  if (!ok) throw new UserError(`\`${shellWords(command)}\` failed: ${oneLine(output)}`);
}

const PROXIES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy".split(" ");

/** Local time; where Harness's files are, and each agent's login and settings; how to reach a host, and whom to trust. */
const SETTINGS = `TZ LANG XDG_CONFIG_HOME XDG_STATE_HOME XDG_DATA_HOME XDG_CACHE_HOME
  CLAUDE_CONFIG_DIR CODEX_HOME COPILOT_HOME GEMINI_CLI_HOME OPENCODE_CONFIG OPENCODE_CONFIG_DIR PI_CODING_AGENT_DIR
  NO_PROXY no_proxy NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR
  CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO CODEX_CA_CERTIFICATE`.split(/\s+/);

/** `withheld` names the proxies that are left out because their URL holds a login. */
function carriedFrom(shell: Environment): { env: Environment; withheld: string[] } {
  const withheld = PROXIES.filter((name) => shell[name]?.includes("@"));
  const names = [...SETTINGS, ...PROXIES].filter((name) => !withheld.includes(name));
  return { env: Object.fromEntries(names.flatMap((name) => (shell[name] ? [[name, shell[name]]] : []))), withheld };
}
