/** Installs the pinned agent CLIs once per machine. Run directly, it fills the cache, or prints one named CLI's folder. */
import { constants, existsSync, lstatSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { required } from "./prerequisites.ts";

const NODE = "26.10.0";

export const PINS = {
  claude: { version: "2.1.358", npm: "@anthropic-ai/claude-code", setup: "install.cjs" },
  codex: { version: "0.177.4", npm: "@openai/codex" },
  opencode: { version: "1.19.5", npm: "opencode-ai", setup: "postinstall.mjs" },
  gemini: { version: "0.72.0", npm: "@google/gemini-cli" },
  pi: { version: "1.11.0", npm: "@earendil-works/pi-coding-agent" },
  copilot: { version: "1.0.102", npm: "@github/copilot" },
  qwen: { version: "0.24.4", npm: "@qwen-code/qwen-code" },
  // Its npm package downloads the binary from elsewhere while installing.
  crush: { version: "0.46.1" },
};

// Not under the home folder or the checkout: root's tests run the CLIs as a user who can read neither.
const CACHE = resolve(process.env.HARNESS_AGENTS_CACHE || `/var/tmp/harness-test-agents-${process.getuid()}`);

/** Returns, by name, the folder that puts each CLI on a PATH, and the one for the Node that they run on. */
export function installClis(names = Object.keys(PINS)): Record<keyof typeof PINS | "node", string> {
  const node = fromConda("nodejs", NODE);
  const clis = names.map((name) => [
    name,
    "npm" in PINS[name] ? fromNpm(name, PINS[name], node) : fromConda(name, PINS[name].version),
  ]);
  return { ...Object.fromEntries(clis), node };
}

/** Installs a program of conda-forge's that needs no other package, and returns its path. */
export function installProgram(name, version) {
  return join(fromConda(name, version, "--no-deps"), name);
}

function claimCache() {
  process.umask(0o022);
  mkdirSync(CACHE, { recursive: true });
  if (lstatSync(CACHE).uid !== process.getuid()) {
    throw new Error(`${CACHE} belongs to another user. Set HARNESS_AGENTS_CACHE to a folder of your own.`);
  }
  if (process.getuid() !== 0) return;
  for (let folder = CACHE; folder !== "/"; folder = dirname(folder)) {
    if (!(statSync(folder).mode & constants.S_IXOTH)) {
      throw new Error(
        `The CLIs run as a user who cannot enter ${folder}. Set HARNESS_AGENTS_CACHE to a folder outside it.`,
      );
    }
  }
}

/** The folder with the programs of a package of conda-forge. */
export function fromConda(name, version, ...flags) {
  const folder = once(`${name}-${version}`, (prefix) => {
    const source = ["--override-channels", "--channel", "conda-forge", ...flags, `${name}=${version}`];
    run([required("micromamba"), "create", "--yes", "--root-prefix", join(CACHE, "mamba"), "-p", prefix, ...source]);
  });
  return join(folder, "bin");
}

function fromNpm(name, { npm, version, setup }, nodeBin) {
  const folder = once(`${name}-${version}`, (prefix) => {
    const env = { ...process.env, PATH: `${nodeBin}:${process.env.PATH}` };
    // The user's own npm comes first, since it knows the user's registry.
    const client = Bun.which("npm") ?? join(nodeBin, "npm");
    mkdirSync(prefix);
    run([client, "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", `${npm}@${version}`], { env });
    if (setup) run([join(nodeBin, "node"), setup], { env, cwd: join(prefix, "node_modules", npm) });
  });
  return join(folder, "node_modules/.bin");
}

/** Conda prefixes cannot be renamed into place, so a marker tells a whole install from an interrupted one. */
function once(name, install) {
  claimCache();
  const folder = join(CACHE, name);
  const marker = join(folder, ".installed");
  if (existsSync(marker)) return folder;

  console.error(`Installing ${name} in ${CACHE}`);
  rmSync(folder, { recursive: true, force: true });
  install(folder);
  writeFileSync(marker, "");
  return folder;
}

function run(argv, options = {}) {
  const { success, stdout, stderr } = Bun.spawnSync(argv, options);
  if (!success) throw new Error(`Could not install: ${argv.join(" ")}\n${stdout}${stderr}`);
}

if (import.meta.main) {
  const [name] = process.argv.slice(2);
  if (name) console.log(installClis([name])[name]);
  else installClis();
}
