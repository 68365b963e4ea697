import { FileError } from "../../platform/files.ts";
import { bracesIn } from "../../prompt/placeholders.ts";
import { readPromptFile } from "../../prompt/source.ts";
import { type EnvFile, readEnvFile } from "../env-file.ts";
import type { Place, Report } from "../problem.ts";

export interface CheckedEnvFile {
  variables: EnvFile["variables"];
  warnings: string[];
}

/** Checks the files that a config names. One load reads each of them once, however many harnesses share it. */
export class FileChecks {
  /** Each different `{{…}}` in a prompt's file, or why the file is of no use. */
  readonly bracesInPrompt = oncePerPath((path) => bracesIn(readPromptFile(path)));

  /** Undefined when the file is missing. */
  readonly envFile = oncePerPath((path): CheckedEnvFile | undefined => {
    const file = readEnvFile(path);
    return file && { variables: file.variables, warnings: file.warnings() };
  });
}

function oncePerPath<T>(check: (path: string) => T): (path: string) => T | FileError {
  const results = new Map<string, T | FileError>();
  return (path) => {
    try {
      if (!results.has(path)) results.set(path, check(path));
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      results.set(path, error);
    }
    return results.get(path) as T | FileError;
  };
}

/** Undefined when the file that `key` names cannot be read, which is reported. */
export function reportingFaults<T>(key: string, place: Place, report: Report, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    report.error(place, `${key} ${error.message}`, error.remedy);
    return undefined;
  }
}
