import { constants } from "node:fs";
import { basename, delimiter, isAbsolute, resolve } from "node:path";
import { ifPossible, SetUpError } from "../text/errors.ts";
import { isAllowed, readPart, statOf } from "./files.ts";

export type Environment = Record<string, string>;

/** Linux's bound on one argv element, its closing NUL aside. */
export const LONGEST_ARGUMENT = 131_071;

const pathOf = (env: Environment): string => env.PATH ?? "/usr/bin:/bin";

const isExecutable = (path: string): boolean => Boolean(statOf(path)?.isFile()) && isAllowed(path, constants.X_OK);

/** Less the relative ones, which mean another folder wherever a program is started. */
export const foldersOnPath = (env: Environment): string[] => (env.PATH ?? "").split(delimiter).filter(isAbsolute);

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
  // A script may have put a named pipe in its own place, and reading that would block for ever.
  const head = statOf(script)?.isFile() && ifPossible(() => readPart(script, 0, 256).toString());
  const [program, ...args] = /^#![ \t]*([^\n]*)/.exec(head || "")?.[1]?.split(/[ \t]+/) ?? [];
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

/** This process's environment, less the variables that would turn a Harness binary into Bun itself. */
export function inheritedEnvironment(): Environment {
  const { BUN_BE_BUN: _beBun, BUN_OPTIONS: _options, ...rest } = process.env;
  return { ...rest } as Environment;
}
