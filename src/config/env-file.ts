import { parse } from "dotenv";
import type { Environment } from "../platform/executable.ts";
import { FileError, MIB, readText } from "../platform/files.ts";
import { VARIABLE_NAME } from "./value-types.ts";

export interface EnvFile {
  variables: Environment;
  /** Lines that were not read as their author probably meant. These never quote a value. */
  doubts(): string[];
}

/** Undefined when the file is missing, which is only worth a warning. Throws `FileError` for any other fault. */
export function readEnvFile(path: string): EnvFile | undefined {
  try {
    const text = readText(path, MIB);
    const variables = parse(text);
    return { variables, doubts: () => doubtsAbout(text, variables) };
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

function doubtsAbout(text: string, variables: Environment): string[] {
  const multiline = Object.values(variables).filter((value) => value.includes("\n"));
  return text.split("\n").flatMap((raw, index) => {
    const line = raw.trim();
    const continuesValue = multiline.some((value) => value.includes(line.replace(/["'`]\s*(#.*)?$/, "")));
    if (line === "" || line.startsWith("#") || continuesValue) return [];
    const [, name, value = ""] = /^(?:export\s+)?([\w.-]+)(?:\s*=|:\s)\s*(.*)$/.exec(line) ?? [];
    if (name === undefined) return `line ${index + 1} is not NAME=value, and is skipped`;
    if (!VARIABLE_NAME.test(name)) return `line ${index + 1}: ${name} is not a portable name, and may be dropped`;
    if (selfReferences({ [name]: value }).length > 0) return `line ${index + 1}: $${name} is not expanded`;
    if (/^[“‘]/.test(value)) return `line ${index + 1}: the curly quotes become part of the value of ${name}`;
    return /^[^"'`#]*[^\s"'`#]#|^#\S/.test(value)
      ? `line ${index + 1}: the value of ${name} is cut at # unless quoted`
      : [];
  });
}
