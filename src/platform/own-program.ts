/** Where this same program is, for starting it again and for finding its source. */
import { fileURLToPath } from "node:url";

/** The root of the source tree. A compiled binary has none on disk. */
export const sourceRoot = (): string => fileURLToPath(new URL("../..", import.meta.url)).replace(/\/$/, "");

/** The argv that starts this same program from any folder. */
export function ownArgv(): string[] {
  if (import.meta.url.includes("/$bunfs/")) return [process.execPath];
  const main = `${sourceRoot()}/src/main.ts`;
  if (typeof Bun === "undefined") return [process.execPath, "run", "-A", "--no-lock", "--quiet", main];
  return [process.execPath, "--no-env-file", "--config=/dev/null", main];
}
