import { fileURLToPath } from "node:url";

/** The argv that starts this same program from any folder. `entry` is the URL of `src/main.ts`. */
export function ownArgv(entry: string): string[] {
  const main = fileURLToPath(entry);
  if (typeof Bun === "undefined") return [process.execPath, "run", "-A", "--no-lock", "--quiet", main];
  const isCompiled = main.startsWith("/$bunfs/");
  return isCompiled ? [process.execPath] : [process.execPath, "--no-env-file", "--config=/dev/null", main];
}
