import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
export const BINARY = join(ROOT, "dist/harness");
export const UNDER_DENO = process.env.HARNESS_TEST_RUNTIME === "deno";

/** The argv that starts Harness: the compiled binary or, with HARNESS_TEST_RUNTIME=deno, the source under Deno. */
export const HARNESS = UNDER_DENO
  ? [join(ROOT, "node_modules/deno/deno"), "run", "-A", "--no-lock", "--quiet", join(ROOT, "src/main.ts")]
  : [BINARY];

/** Shared by the sandboxes, so that Deno compiles the source once. */
export const RUNTIME_ENV = UNDER_DENO
  ? { DENO_DIR: join(ROOT, ".cache/deno"), DENO_NO_UPDATE_CHECK: "1", DENO_DISABLE_NODE_SHIM: "1" }
  : {};

/** The program's path. Without it the caller skips its tests, which is said loudly, and is an error in CI. */
export function optionalProgram(name) {
  const path = Bun.which(name);
  if (!path && process.env.CI) throw new Error(`${name} is required in CI`);
  if (!path) console.warn(`\nSKIPPING the tests that need ${name}, which is not installed\n`);
  return path;
}
