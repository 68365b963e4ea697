/** Builds what `install.sh` downloads: an archive for each platform, their checksums, and the installer itself. */
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { $ } from "bun";
import { compile } from "./compile.ts";

const ROOT = join(import.meta.dirname, "..");
const TARGETS = [
  "linux-x64",
  "linux-arm64",
  "linux-x64-musl",
  "linux-arm64-musl",
  "darwin-arm64",
  "darwin-x64",
] as const;

/** xz is a good deal smaller, and gzip is for the systems that cannot unpack it. */
const SMALLEST = { xz: ["xz", "-9", "--threads=1"], gz: ["gzip", "-9n"] };
const QUICKEST = { gz: ["gzip", "-1n"] };

const RELEASE_FILE = /^(harness-.*\.tar\.[gx]z|SHA256SUMS|install\.sh)$/;

/** The URL goes between single quotes in the installer, and has file names appended. */
function baseUrl(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && !/[?#]/.test(url.href)) {
    return url.href.replace(/\/+$/, "").replaceAll("'", "%27");
  }
  throw new InvalidArgumentError("Give the http or https URL of the folder that will hold the files, with no query.");
}

const options = new Command("npm run release --")
  .requiredOption("--base-url <url>", "where the files will be hosted", baseUrl)
  .addOption(new Option("--target <target>", "build only this one").choices(TARGETS))
  .option("--out <folder>", "where to put the files (default: dist/release)")
  .option("--quick", "gzip only, at its fastest: for trying a release out")
  .parse()
  .opts();

const compressors = Object.entries(options.quick ? QUICKEST : SMALLEST);
for (const [, [program = ""]] of compressors) {
  if (Bun.which(program)) continue;
  console.error(`${program} was not found on PATH. Install it, or pass --quick.`);
  process.exit(1);
}

const out = options.out ? resolve(process.env.INIT_CWD ?? ".", options.out) : join(ROOT, "dist/release");
mkdirSync(out, { recursive: true });
for (const name of readdirSync(out)) if (RELEASE_FILE.test(name)) rmSync(join(out, name));

/** Returns its archives' lines for SHA256SUMS. */
async function build(target: (typeof TARGETS)[number]): Promise<string[]> {
  const stage = mkdtempSync(join(tmpdir(), "harness-release-"));
  try {
    // For another platform Bun fetches that runtime, of its own version, from the npm registry.
    await compile({ outfile: join(stage, "harness"), target: `bun-${target}` });
    await $`tar -cf harness.tar harness`.cwd(stage).env({ ...process.env, COPYFILE_DISABLE: "1" });
    return await Promise.all(
      compressors.map(async ([extension, argv]) => {
        const name = `harness-${target}.tar.${extension}`;
        const archive = join(out, name);
        await $`${argv} -c harness.tar > ${archive}`.cwd(stage);
        console.log(`${name.padEnd(34)}${(statSync(archive).size / 1e6).toFixed(1)} MB`);
        return `${Bun.CryptoHasher.hash("sha256", readFileSync(archive), "hex")}  ${name}\n`;
      }),
    );
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

const sums: string[] = [];
for (const target of options.target ? [options.target] : TARGETS) sums.push(...(await build(target)));
writeFileSync(join(out, "SHA256SUMS"), sums.join(""));

const installer = readFileSync(join(ROOT, "install.sh"), "utf8");
const knowing = installer.replace(/^ {2}release_url=''$/m, () => `  release_url='${options.baseUrl}'`);
writeFileSync(join(out, "install.sh"), knowing, { mode: 0o755 });
console.log(`Upload the files in ${out}. Then: curl -fsSL ${options.baseUrl}/install.sh | sh`);
