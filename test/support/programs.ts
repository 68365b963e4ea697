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

export const IS_ROOT = process.getuid() === 0;

/** Harness as a user whom file modes bind. They bind root only once it gives up its capabilities. */
export const unprivileged = () =>
  IS_ROOT ? [Bun.which("setpriv"), "--bounding-set=-all", "--inh-caps=-all", ...HARNESS] : HARNESS;

/** The argv that runs a program in these new namespaces, or null where that is not allowed, which is said loudly. */
export function inNamespaces(...flags) {
  const argv = [Bun.which("unshare"), "--map-root-user", ...flags];
  if (argv[0] && Bun.spawnSync([...argv, "true"]).success) return argv;
  console.warn(`\nSKIPPING the tests that need \`unshare ${flags.join(" ")}\`\n`);
  return null;
}
