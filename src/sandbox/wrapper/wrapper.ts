/** The process that confines one command. It stays outside, holds the proxy, and exits as the command did. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fstatSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type Environment, findExecutable, inheritedEnvironment } from "../../platform/executable.ts";
import { statOf, writeAtomically } from "../../platform/files.ts";
import { canonical, isWithinAny, home as realHome } from "../../platform/paths.ts";
import { TAG_VARIABLE } from "../../platform/process-tree.ts";
import { removeFolder } from "../../platform/remove-folder.ts";
import { ifPossible, messageOf, UserError } from "../../text/errors.ts";
import { shellQuote } from "../../text/plain.ts";
import { openAgentFolder } from "../agent-folder.ts";
import { isTelemetry } from "../blame.ts";
import { commandVariables, INNER_PREFIX, JOB_VARIABLE, type Job, type Report } from "./job.ts";
import { closeSandbox, openSandbox, type Setting } from "./library.ts";
import { makePlaceholders, removePlaceholders } from "./placeholders.ts";
import { PrivateHome } from "./private-home.ts";
import { startScript } from "./script.ts";

const NOT_STARTED = 125;
const MOST_BLOCKED = 20;
/** Sockets are made below it, and a socket's path ends at 104 bytes. */
const LONGEST_TEMP = 24;

export async function runWrapper(argv: string[]): Promise<number> {
  const job: Job = JSON.parse(process.env[JOB_VARIABLE] ?? "");
  const report: Report = { blocked: [] };
  const save = (): void => writeAtomically(job.report, JSON.stringify(report));
  // Only the first refusal is the CLI's own. A later one is of the agent's work.
  const ownCalls = new Set([job.policy.agent?.ownCall]);
  const onBlocked = (address: string): void => {
    if (ownCalls.delete(address)) return;
    if (report.blocked.length >= MOST_BLOCKED || report.blocked.includes(address) || isTelemetry(address)) return;
    report.blocked.push(address);
    // A full disk must not end the proxy.
    ifPossible(save);
  };
  const stopping = new AbortController();
  for (const name of ["SIGTERM", "SIGINT"]) process.on(name, () => stopping.abort());

  try {
    report.folder = canonical(
      mkdtempSync(join(tmpdir().length > LONGEST_TEMP ? "/tmp" : tmpdir(), "harness-sandbox-")),
    );
    save();
    const code = await runInPrivateHome(job, argv, report.folder, onBlocked, stopping.signal);
    if (statOf(markerIn(report.folder))?.size) return code;
    report.fault = "";
    return NOT_STARTED;
  } catch (error) {
    report.fault = messageOf(error);
    return NOT_STARTED;
  } finally {
    closeSandbox();
    await removePlaceholders(job.policy.stateFolder).catch(() => {});
    if (report.folder) await removeFolder(report.folder).catch(() => {});
    if (report.fault !== undefined) save();
  }
}

const markerIn = (folder: string): string => join(folder, "started");

async function runInPrivateHome(
  job: Job,
  argv: string[],
  folder: string,
  onBlocked: Setting["onBlocked"],
  stopping: AbortSignal,
): Promise<number> {
  const { policy, cwd } = job;
  const tools = findTools();
  await makePlaceholders(policy.stateFolder, policy.frozen);
  const env = commandVariables();
  const home = new PrivateHome(job.home ?? join(folder, "home"));
  const furnished = home.furnish(policy.home, env, policy.write);
  const agent = policy.agent && (await openAgentFolder(policy.agent, { home, env, cwd, folder, policy }));
  const write = [...policy.write, home.path, ...(agent?.write ?? [])];
  const inside = { ...furnished, ...agent?.env };
  try {
    return await runConfined(
      { ...job, policy: { ...policy, write } },
      { argv, env: inside, folder, tools, onBlocked, stopping },
    );
  } finally {
    await agent?.close();
  }
}

interface Command extends Pick<Setting, "folder" | "tools" | "onBlocked"> {
  argv: string[];
  env: Partial<Environment>;
  stopping: AbortSignal;
}

async function runConfined({ policy, cwd, endsAtOnce }: Job, command: Command): Promise<number> {
  const { argv, folder, tools, onBlocked, stopping } = command;
  const [own, temp, marker] = [join(folder, "own"), join(folder, "tmp"), markerIn(folder)];
  for (const path of [own, temp]) mkdirSync(path);
  writeFileSync(marker, "");
  const variables = Object.keys(command.env).filter(
    (name) => /^[A-Za-z_]\w*$/.test(name) && command.env[name] !== undefined,
  );
  const script = join(own, "start");
  const emptied = policy.hidden.find((path) => path === canonical(realHome()) && !isWithinAny(path, policy.write));
  const linux = tools.socat ? { socat: tools.socat, emptied } : {};
  writeFileSync(script, startScript({ argv, cwd, variables, domains: policy.domains, marker, ...linux }));

  // A SIGTERM that ends bubblewrap is a SIGKILL to all inside. So it ignores the signal, and only the command hears it.
  const [deaf, hearing] = tools.bwrap ? ["trap '' TERM;", "/usr/bin/env --default-signal=TERM"] : ["", ""];
  const installs = Object.values(tools).flatMap((path) => [path, join(dirname(path), "../lib")]);
  const wrapped = await openSandbox(`exec ${hearing} /bin/sh ${shellQuote(script)}`, {
    policy: {
      ...policy,
      read: [...policy.read, own, ...installs],
      write: [...policy.write, temp, marker],
      frozen: [...policy.frozen, `${own}/`],
    },
    ...{ folder: own, temp, tools, onBlocked },
  });
  // The library's own listener would take the proxy away from a command that is clearing up.
  process.removeAllListeners("SIGTERM").on("SIGTERM", () => endsAtOnce && child.kill("SIGKILL"));
  if (stopping.aborted) throw new UserError("it was stopped first");

  // Through /proc, a file that is open as standard input could be opened again for writing.
  const piped = fstatSync(0).isFile() ? "exec < <(exec cat);" : "";
  const env = Object.fromEntries(variables.map((name) => [INNER_PREFIX + name, command.env[name]]));
  const child = spawn(tools.bash, ["--norc", "-c", `${deaf} ${piped} exec ${wrapped}`], {
    env: { ...env, [TAG_VARIABLE]: process.env[TAG_VARIABLE], PATH: "/usr/bin:/bin:/run/current-system/sw/bin" },
    stdio: "inherit",
  });
  const [code, signal] = await once(child, "exit");
  return code ?? 128 + constants.signals[signal as NodeJS.Signals];
}

/** On Harness's own PATH: the command's may lead into a folder that it can write. */
function findTools(): Setting["tools"] {
  const find = (name: string): string => {
    const path = findExecutable(name, inheritedEnvironment(), "/");
    if (path) return canonical(path);
    throw new UserError(`${name} is not on PATH. Install it, as with \`apt install bubblewrap socat\``);
  };
  const bash = find("bash");
  return process.platform === "linux" ? { bash, bwrap: find("bwrap"), socat: find("socat") } : { bash };
}
