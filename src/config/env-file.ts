import { parse } from "dotenv";
import type { Environment } from "../platform/executable.ts";
import { FileError, MIB, readText } from "../platform/files.ts";
import { plural } from "../text/words.ts";
import { MAX_LISTED } from "./problem.ts";
import { VARIABLE_NAME } from "./value-types.ts";

export interface EnvFile {
  variables: Environment;
  /** Lines that were not read as their author probably meant. These never quote a value. */
  warnings(): string[];
}

/** Undefined when the file is missing, which is only worth a warning. Throws `FileError` for any other fault. */
export function readEnvFile(path: string): EnvFile | undefined {
  try {
    const text = readText(path, MIB);
    // The default parser is a regular expression that takes quadratic time over blank lines.
    const variables = parse(text, { fast: true });
    return { variables, warnings: () => warningsAbout(text, variables) };
  } catch (error) {
    if (error instanceof FileError && error.missing) return undefined;
    throw error;
  }
}

/** The variables written like `PATH=/opt/bin:$PATH`, which only a shell would make sense of. */
export function selfReferences(variables: Environment): string[] {
  return Object.entries(variables)
    .filter(([name, value]) => [...value.matchAll(/\$\{?(\w+)/g)].some(([, used]) => used === name))
    .map(([name]) => name);
}

function warningsAbout(text: string, variables: Environment): string[] {
  const multiline = Object.values(variables).filter((value) => value.includes("\n"));
  const valueLines = new Set(multiline.flatMap((value) => value.split("\n").map((line) => line.trim())));
  const continuesValue = (line: string): boolean =>
    valueLines.has(line) || valueLines.has(line.replace(/["'`]\s*(#.*)?$/s, "").trim());

  const all = text.split("\n").flatMap((raw, index) => {
    const line = raw.trim();
    if (line === "" || line.startsWith("#") || continuesValue(line)) return [];
    return warningAbout(line, index + 1, variables) ?? [];
  });
  if (all.length <= MAX_LISTED) return all;
  return [...all.slice(0, MAX_LISTED), `and ${plural(all.length - MAX_LISTED, "more line")} may be misread`];
}

function warningAbout(line: string, number: number, variables: Environment): string | undefined {
  const [, name, value = ""] = /^(?:export\s+)?([\w.-]+)(?:\s*=|:\s)\s*(.*)$/s.exec(line) ?? [];
  if (name === undefined) return `line ${number} is not NAME=value, and is skipped`;
  if (!VARIABLE_NAME.test(name)) return `line ${number}: ${name} is not a portable name, and may be dropped`;
  if (selfReferences({ [name]: value }).length > 0) return `line ${number}: $${name} is not expanded`;
  if (/^[“‘]/.test(value)) return `line ${number}: the curly quotes become part of the value of ${name}`;
  if (/^[^"'`#]*[^\s"'`#]#|^#\S/.test(value)) return `line ${number}: the value of ${name} is cut at # unless quoted`;
  if (value.startsWith("`")) return `line ${number}: the backticks in the value of ${name} run no command`;
  const kept = shellSyntaxIn(value);
  if (kept)
    return `line ${number}: ${kept} in the value of ${name} is kept as it stands, where a shell would act on it`;
  const fault = quotingFault(value, variables[name] ?? "");
  return fault && `line ${number}: the value of ${name} ${fault}`;
}

/** `read` tells a quote that closes on a later line, and so was taken off, from one that never does. */
function quotingFault(written: string, read: string): string | undefined {
  const quote = /^["']/.exec(written)?.[0];
  if (!quote) return /^[^#]*\s[A-Z_][A-Z0-9_]*=/.test(written) ? "takes in the next NAME=value on its line" : undefined;
  const quoted = /^("(?:\\.|[^"\\])*"|'[^']*')/s.exec(written)?.[0];
  if (!quoted)
    return read.startsWith(quote) ? "has no closing quote at its end, so it keeps the opening one" : undefined;
  if (!/^\s*(#|$)/.test(written.slice(quoted.length))) return "goes on after its closing quote";
  // `\n` and `\r\n` are the ordinary way to write a key of several lines.
  return quote === '"' && /\\r(?!\\n)/.test(quoted) ? "gets a carriage return in place of \\r" : undefined;
}

/** In single quotes a shell acts on nothing either. */
function shellSyntaxIn(written: string): string | undefined {
  if (written.startsWith("'")) return written.includes("'\\''") ? "a backslash" : undefined;
  const isQuoted = written.startsWith('"');
  const value = (isQuoted ? /^"(?:\\.|[^"\\])*/s : /^[^#]*/).exec(written)?.[0] ?? "";
  if ((isQuoted ? /\\["\\$`]/ : /\\([ "'\\$]|$)/).test(value)) return "a backslash";
  if (/\$[A-Za-z_{(]/.test(value)) return "a $";
  if (value.includes("`")) return "a backtick";
  if (!isQuoted && /^[^;\s]*;(\s*$|\s+export\s)/.test(value)) return "a ;";
  if (!isQuoted && /\s(&&?|\|\|?)(\s|$)/.test(value)) return "an operator";
  return value.startsWith("~/") ? "the ~" : undefined;
}
