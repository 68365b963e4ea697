/** The files elsewhere that an agent's settings and instructions name. A rule that denies a file names it too, and does not count. */
import { basename, dirname, isAbsolute, parse, resolve } from "node:path";
import type { Environment } from "../platform/executable.ts";
import { MIB, pathsIn, readJson, readRegularFile, statOf } from "../platform/files.ts";
import { canonical } from "../platform/paths.ts";
import type { Request } from "./adapter.ts";
import { readSettings, underHome } from "./settings.ts";

// These match the keys on the way to a text, joined by dots, whichever CLI's they are.
const COMMAND = /\.(command|args|bash|apiKeyHelper)$/;
const PLUGIN =
  /^\.(plugin|instructions|extensions|skills|prompts|packages|model_instructions_file)$|\.installLocation$/;
const GUARD = /\.(PreToolUse|BeforeTool|PermissionRequest|UserPromptSubmit)\./i;
const IMPORT = /(?<=^|\s)@(\S*[^\s.,;:)])/g;

const isFile = (path: string): boolean => statOf(path)?.isFile() === true;
const textOf = (path: string): string => readRegularFile(path, 16 * MIB).toString();
const isScript = (path: string): boolean =>
  isAbsolute(path) &&
  isFile(path) &&
  (/\.(\w*sh|py|[cm]?[jt]s|rb|pl)$/.test(canonical(path)) || ((statOf(path)?.mode ?? 0) & 0o100) !== 0);

const expand = (word: string, env: Environment): string =>
  word
    .replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => underHome(env, ""))
    .replace(/^file:\/\/|^\$\{?\w+_PROJECT_DIR\}?\//, "");

/** `programs` are scripts and plugins, which hold no keys. `guards` are all the words of guard hooks that may be files. */
export function namedBy(files: string[], env: Environment, parseToml: Request["parseToml"]) {
  const texts = files
    .filter(isFile)
    .flatMap((path) =>
      textsIn(readJson(path) ?? readSettings(path, path.endsWith(".toml") ? parseToml : undefined), ""),
    );
  const under = (...keys: RegExp[]): string[] =>
    texts.flatMap(([trail, value]) => (keys.every((key) => key.test(trail)) ? value : []));
  const scripts = under(COMMAND)
    .flatMap((command) => wordsOf(command, env))
    .filter(isScript);
  const plugins = under(PLUGIN).map((path) => expand(path, env));
  return {
    programs: [...withHelpers(scripts), ...plugins.filter(isAbsolute)],
    guards: under(COMMAND, GUARD)
      .flatMap((command) => wordsOf(command, env))
      .filter((word) => (isAbsolute(word) ? statOf(word) : word.includes("/"))),
    guardCommands: under(COMMAND, GUARD),
    guardUrls: under(/\.url$/, GUARD),
  };
}

/** The paths, other than scripts, that these commands and their scripts write from `~` or `$HOME`. Each ends before any wildcard. */
export function pathsFromHome(commands: string[], env: Environment, cwd: string): string[] {
  const words = commands.flatMap((command) => wordsOf(command, env)).map((word) => resolve(cwd, word));
  const scripts = words.filter((path) => isScript(path) && (statOf(path)?.size ?? 0) < MIB);
  const text = [...commands, ...scripts.map(textOf)].join("\n").replace(/^\s*(#|\/\/).*|["']/gm, "");
  const paths = text.match(/(~|\$HOME|\$\{HOME\})\/\.?\w[\w./-]*/g) ?? [];
  return paths.map((path) => expand(path, env)).filter((path) => !isScript(path));
}

function textsIn(value: unknown, trail: string): [trail: string, text: string][] {
  if (typeof value === "string") return [[trail, value]];
  return Object.entries(value ?? {}).flatMap(([key, inner]) =>
    textsIn(inner, Array.isArray(value) ? trail : `${trail}.${key}`),
  );
}

/** Those of a shell command, less the files that it writes to. An argument that is a path with a space in it counts whole. */
function wordsOf(command: string, env: Environment): string[] {
  const words = command.replace(/>\s*\S+/g, "").match(/("[^"]*"|'[^']*'|[^\s;&|<()`'"=])+/g) ?? [];
  const unquoted = words.map((word) => word.replace(/["']/g, ""));
  // A quoted word may be a command itself, as after `sh -c`.
  return [command, ...unquoted, ...unquoted.flatMap((word) => word.split(/[\s;()]/))].map((word) => expand(word, env));
}

/** With the scripts beside each that it mentions, and so may load. */
function withHelpers(scripts: string[]): string[] {
  const found = new Set(scripts);
  for (const script of found) {
    const words = new Set((statOf(script)?.size ?? 0) < MIB ? textOf(script).split(/[^\w-]+/) : []);
    for (const path of pathsIn(dirname(script))) if (words.has(parse(path).name) && isScript(path)) found.add(path);
  }
  return [...found];
}

/** What the instructions among `paths` import with `@PATH`, and the Markdown files that those import. */
export function importsOf(paths: string[], env: Environment): string[] {
  const rules = paths.filter((path) => basename(path) === "rules").flatMap(pathsIn);
  const own = [...paths, ...rules].filter((path) => path.endsWith(".md") && isFile(path));
  const found = new Set(own);
  for (const file of found) {
    const prose = textOf(file).replace(/```.*?```|`[^`\n]*`/gs, "");
    const named = [...prose.matchAll(IMPORT)].map(([, path = ""]) => resolve(dirname(file), expand(path, env)));
    // An imported file may lie where another run can write, and must not be able to name a key.
    for (const path of named.filter(isFile)) if (own.includes(file) || canonical(path).endsWith(".md")) found.add(path);
  }
  return [...found];
}
