/** Builds the standalone executable. Run directly, it makes `dist/harness`, or the given file, for this machine. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../src/platform/native.ts";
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

/** The package's emoji pattern takes 12 MB and 20 ms to compile. Bun has the same function built in. */
const nativeStringWidth: Bun.BunPlugin = {
  name: "native-string-width",
  setup(build) {
    build.onLoad({ filter: /\/string-width\/index\.js$/ }, () => ({
      loader: "js",
      contents: "export default Bun.stringWidth;",
    }));
  },
};

/** Loading these modules would cost every verb milliseconds. Commander needs the first only for a verb that is another program. */
const lightCommander: Bun.BunPlugin = {
  name: "light-commander",
  setup(build) {
    build.onLoad({ filter: /\/commander\/lib\/(command|help)\.js$/ }, ({ path }) => ({
      loader: "js",
      contents: readFileSync(path, "utf8")
        .replace("import childProcess from 'node:child_process';", "")
        .replace("import process from 'node:process';", "")
        .replace(
          "import { stripVTControlCharacters } from 'node:util';",
          "const stripVTControlCharacters = Bun.stripANSI;",
        ),
    }));
  },
};

/** The sandbox's library needs it only to terminate TLS, which Harness never asks for. Every confined step would load it. */
const withoutForge: Bun.BunPlugin = {
  name: "without-node-forge",
  setup(build) {
    build.onLoad({ filter: /\/node-forge\/lib\/index\.js$/ }, () => ({
      loader: "js",
      contents: "export default { pki: {}, asn1: {} };",
    }));
  },
};

/** A binary has no package folder, so it carries the sandbox's own programs. Only Linux runs the seccomp helper. */
const embedVendorFiles = (target: string): Bun.BunPlugin => ({
  name: "embed-vendor-files",
  setup(build) {
    const embed = (name: string, path: string): string =>
      `import ${name} from "@anthropic-ai/sandbox-runtime/vendor/${path}" with { type: "file" }; export { ${name} };`;
    const seccomp = target.includes("linux")
      ? embed("seccompHelper", `seccomp/${target.includes("arm64") ? "arm64" : "x64"}/apply-seccomp`)
      : 'export const seccompHelper = "";';
    const contents = `${seccomp}\n${embed("javaAgent", "java-proxy-agent/srt-proxy-agent.jar")}`;
    build.onLoad({ filter: /\/vendor-files\.ts$/ }, () => ({ loader: "js", contents }));
  },
});

/** Code must be this many times hotter than usual before it is compiled. An idle serve then never pages the JIT in. */
const JIT_RELUCTANCE = 100;

/** The functions that these two run. Laid side by side, they take 4 MB less memory. `npm run order` writes the files. */
export const ORDER_FILES = { list: join(ROOT, ".ci/list.order"), serve: join(ROOT, ".ci/serve.order") };

interface Options {
  outfile: string;
  target?: Bun.Build.CompileTarget;
  aotRecordOrder?: boolean;
}

export async function compile(options: Options): Promise<void> {
  const target = options.target ?? `${process.platform}-${process.arch}`;
  // Both are experimental, so only the target that is tested gets them. `trim` leaves out the parts of Bun that are never
  // called. `aot` makes machine code, and only for the platform that builds.
  const trim = target.endsWith("linux-x64");
  const aot = trim && `${process.platform}-${process.arch}` === "linux-x64";
  const engine = aot
    ? { trim, aot, aotOrder: !options.aotRecordOrder && Object.values(ORDER_FILES) }
    : { trim, jitPolicy: JIT_RELUCTANCE };
  await Bun.build({
    entrypoints: [join(ROOT, "src/main.ts")],
    // With autoloading on, a .env or bunfig.toml in the user's cwd would configure, and run code in, the binary.
    compile: { ...options, ...engine, autoloadDotenv: false, autoloadBunfig: false },
    plugins: [embedSource, nativeStringWidth, lightCommander, withoutForge, embedVendorFiles(target)],
    format: "esm",
    minify: true,
    bytecode: !aot,
    splitting: true,
  });
}

if (import.meta.main) await compile({ outfile: process.argv[2] ?? join(ROOT, "dist/harness") });
