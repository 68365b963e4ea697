/** Builds the standalone executable. Run directly, it makes `dist/harness` for this machine. */
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..");

export async function compile(options: { outfile: string; target?: Bun.Build.CompileTarget }): Promise<void> {
  await Bun.build({
    entrypoints: [join(ROOT, "src/main.ts")],
    // With autoloading on, a .env or bunfig.toml in the user's cwd would configure, and run code in, the binary.
    compile: { ...options, autoloadDotenv: false, autoloadBunfig: false },
    format: "esm",
    minify: true,
    bytecode: true,
    splitting: true,
  });
}

if (import.meta.main) await compile({ outfile: join(ROOT, "dist/harness") });
