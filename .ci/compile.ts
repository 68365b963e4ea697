/** Builds the standalone executable. Run directly, it makes `dist/harness`, or the given file, for this machine. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../src/platform/hash.ts";
import type { EmbeddedSource } from "../src/prompt/embedded-source.ts";

const ROOT = join(import.meta.dirname, "..");

/** Puts the project's source and docs in place of the module that stands for them. */
const embedSource: Bun.BunPlugin = {
  name: "embed-source",
  setup(build) {
    build.onLoad({ filter: /\/embedded-source\.ts$/ }, () => {
      const paths = ["README.md", "src/**", "docs/**"].flatMap((glob) => [...new Bun.Glob(glob).scanSync(ROOT)]).sort();
      const files = Object.fromEntries(paths.map((path) => [path, readFileSync(join(ROOT, path), "utf8")]));
      const embedded: EmbeddedSource = { id: sha256(JSON.stringify(files)).slice(0, 12), files };
      return { loader: "js", contents: `export const embedded = ${JSON.stringify(embedded)};` };
    });
  },
};

export async function compile(options: { outfile: string; target?: Bun.Build.CompileTarget }): Promise<void> {
  await Bun.build({
    entrypoints: [join(ROOT, "src/main.ts")],
    // With autoloading on, a .env or bunfig.toml in the user's cwd would configure, and run code in, the binary.
    compile: { ...options, autoloadDotenv: false, autoloadBunfig: false },
    plugins: [embedSource],
    format: "esm",
    minify: true,
    bytecode: true,
    splitting: true,
  });
}

if (import.meta.main) await compile({ outfile: process.argv[2] ?? join(ROOT, "dist/harness") });
