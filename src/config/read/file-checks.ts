import type { Environment } from "../../platform/executable.ts";
import { FileError, missingRemedy } from "../../platform/files.ts";
import { bracesIn } from "../../prompt/placeholders.ts";
import { readPromptFile } from "../../prompt/source.ts";
import { readEnvFile } from "../env-file.ts";
import type { TableContext } from "../fields.ts";
import type { Place, Problem, Report } from "../problem.ts";

type IfMissing = Pick<Problem, "severity" | "remedy">;

/** Checks the files that a config names. One load reads each of them once, however many harnesses share it. */
export class FileChecks {
  /** The text of a prompt's file, or why the file is of no use. */
  readonly prompt = oncePerPath(readPromptFile);

  /** The same, but only each different `{{…}}` in it. */
  readonly bracesInPrompt = oncePerPath((path) => bracesIn(readPromptFile(path)));

  readonly #envFile = oncePerPath((path) => {
    const file = readEnvFile(path);
    return file && { variables: file.variables, warnings: file.warnings() };
  });

  /** The variables of each env file that can be read. What is wrong is reported, and a missing file as `ifMissing` says. */
  envFiles(paths: string[], { place, report }: TableContext, ifMissing: IfMissing): Environment[] {
    return paths.flatMap((path) => {
      const file = this.#envFile(path);
      if (file instanceof FileError) report.error(place, `env_file ${file.message}`, file.remedy);
      else if (!file) {
        report[ifMissing.severity](place, `env_file does not exist: ${path}`, missingRemedy(path, ifMissing.remedy));
      } else {
        for (const warning of file.warnings) report.warning(place, `env_file ${path}, ${warning}`, "Mend that line.");
        return [file.variables];
      }
      return [];
    });
  }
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
