import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, isAbsolute } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Locations } from "../../config/locations.ts";
import { type Captured, capture } from "../../platform/capture.ts";
import { type Environment, findExecutable, inheritedEnvironment } from "../../platform/executable.ts";
import { statOf, writeAtomically } from "../../platform/files.ts";
import { sha256 } from "../../platform/native.ts";
import { ownArgv } from "../../platform/own-program.ts";
import { abbreviateHome, canonical } from "../../platform/paths.ts";
import { MARK, type Service, type ServiceManager } from "../../platform/service/manager.ts";
import { MINUTE } from "../../text/duration.ts";
import { UserError } from "../../text/errors.ts";
import { oneLine, shellWords } from "../../text/plain.ts";
import { carriedFrom } from "./carried.ts";
import { askServe } from "./control.ts";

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

/** Writes the service's file and starts it, in place of an earlier one. */
export async function installService(manager: ServiceManager, service: Service, socket: string): Promise<void> {
  const file = manager.fileOf(service.name);
  const wasActive = isOurs(file) && (await tryCommand(manager.isActive(service.name))).ok;
  if (wasActive) await stop(manager, service.name);
  else if (await askServe(socket, "GET", "/v1/status")) {
    throw new UserError(
      "serve is already running outside the service. Stop it first: `harness daemon stop --keep-runs`",
    );
  }
  const commands = manager.start(service.name);
  requireProgram(commands[0]?.[0] ?? "");
  mkdirSync(dirname(file), { recursive: true });
  writeAtomically(file, manager.render(service));
  for (const command of commands) await runOrThrow(command);
}

/** False when there was none. */
export async function uninstallService(manager: ServiceManager, name: string): Promise<boolean> {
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
