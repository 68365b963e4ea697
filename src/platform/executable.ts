import { accessSync, closeSync, constants, openSync, readSync } from "node:fs";
import { basename, delimiter, resolve } from "node:path";
import { SetUpError } from "../text/errors.ts";
import { statOf } from "./files.ts";

export type Environment = Record<string, string>;

/** Linux's bound on one argv element, its closing NUL aside. */
export const LONGEST_ARGUMENT = 131_071;

const pathOf = (env: Environment): string => env.PATH ?? "/usr/bin:/bin";

function isExecutable(path: string): boolean {
  try {
    if (!statOf(path)?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Where a child with this environment and folder would find the program. */
export function findExecutable(name: string, env: Environment, cwd: string): string | undefined {
  const folders = name.includes("/") ? [""] : pathOf(env).split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, name)).find(isExecutable);
}

/** The program's path, or an error that tells apart what `spawn` reports alike: no folder, no program, no permission. */
export function requireExecutable(name: string, env: Environment, cwd: string): string {
  if (!statOf(cwd)?.isDirectory()) throw new SetUpError(`workdir does not exist or is not a folder: ${cwd}`);
  const path = findExecutable(name, env, cwd);
  if (path) return path;
  if (!name.includes("/")) throw new SetUpError(`"${name}" was not found on PATH (${pathOf(env)})`);
  const named = resolve(cwd, name);
  throw new SetUpError(statOf(named) ? `${named} is not an executable file` : `${named} does not exist`);
}

/** The program that a script's `#!` line names. With CRLF line ends, the CR is part of the name. */
export function interpreterOf(script: string): string | undefined {
  const [program, ...args] = /^#![ \t]*([^\n]*)/.exec(headOf(script))?.[1]?.split(/[ \t]+/) ?? [];
  return program && basename(program) === "env" ? args.find((arg) => !/^-|=/.test(arg)) : program;
}

/** Says so when a script could not start because the interpreter on its `#!` line is missing. */
export function missingInterpreter(script: string, env: Environment, cwd: string): string | undefined {
  const needed = interpreterOf(script);
  if (!needed || findExecutable(needed, env, cwd)) return undefined;
  if (needed.endsWith("\r")) return `${script} has CRLF line ends, so its interpreter is not found; save it with LF`;
  const where = needed.includes("/") ? "does not exist" : `was not found on PATH (${pathOf(env)})`;
  return `${script} needs the interpreter "${needed}", which ${where}`;
}

function headOf(path: string): string {
  // It may have put a named pipe in its own place, which would block for ever.
  if (!statOf(path)?.isFile()) return "";
  try {
    const fd = openSync(path, "r");
    const head = Buffer.alloc(256);
    const length = readSync(fd, head);
    closeSync(fd);
    return head.toString("utf8", 0, length);
  } catch {
    return "";
  }
}

/** This process's environment, less the variables that would turn a Harness binary into Bun itself. */
export function inheritedEnvironment(): Environment {
  const { BUN_BE_BUN: _beBun, BUN_OPTIONS: _options, ...rest } = process.env;
  return { ...rest } as Environment;
}
