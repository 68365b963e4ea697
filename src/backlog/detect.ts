/** What `init` and `add` can find out for themselves: the agent, and how a repository is set up and checked. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { installedAgents, type VendorKind } from "../agents/kinds.ts";
import { git } from "../git/git.ts";
import { MIB, readText } from "../platform/files.ts";

export interface Toolchain {
  setup?: string[];
  check?: string[];
}

/** Each is undefined where nothing shows what it is. */
export interface Detected extends Toolchain {
  agent: VendorKind | undefined;
}

/** The names at the top of a repository, and the text of one of them: empty when there is none. */
interface Files {
  has(...names: string[]): boolean;
  read(name: string): string;
}

export async function detect(repository: string | undefined): Promise<Detected> {
  const [agent] = installedAgents();
  if (!repository) return { agent };
  // A worktree has only what is committed, so an ignored lock file does not count.
  const names = await git(["ls-tree", "--name-only", "-z", "HEAD"], { cwd: repository }).then(
    (listing) => listing.split("\0"),
    () => readdirSync(repository),
  );
  const read = (name: string): string => {
    try {
      return names.includes(name) ? readText(join(repository, name), MIB) : "";
    } catch {
      return "";
    }
  };
  return { agent, ...toolchainOf({ has: (...some) => some.some((name) => names.includes(name)), read }) };
}

/** The first check that the repository has, with the set-up that goes with it. */
export function toolchainOf(files: Files): Toolchain {
  const { has, read } = files;
  const all: (Toolchain | false)[] = [
    has("package.json") && nodeToolchain(files),
    has("Cargo.toml") && { check: ["cargo", "test"] },
    has("go.mod") && { check: ["go", "test", "./..."] },
    (has("pytest.ini", "conftest.py") ||
      /\bpytest\b/.test(["pyproject.toml", "setup.cfg", "tox.ini"].map(read).join())) && {
      check: has("uv.lock") ? ["uv", "run", "pytest"] : ["python3", "-m", "pytest"],
    },
    /^test *:(?!=)/m.test(read("Makefile")) && { check: ["make", "test"] },
  ];
  const found = all.filter((each) => each !== false);
  // A Makefile's tests may need the packages too.
  return { ...found[0], ...found.find(({ check }) => check) };
}

const PACKAGE_MANAGERS = [
  { locks: ["package-lock.json"], setup: ["npm", "ci"], check: ["npm", "test"] },
  { locks: ["pnpm-lock.yaml"], setup: ["pnpm", "install", "--frozen-lockfile"], check: ["pnpm", "test"] },
  { locks: ["yarn.lock"], setup: ["yarn", "install"], check: ["yarn", "test"] },
  { locks: ["bun.lock", "bun.lockb"], setup: ["bun", "install", "--frozen-lockfile"], check: ["bun", "run", "test"] },
];

/** What `npm init` writes, and what people put in its place. */
const TESTS_NOTHING = /^\s*(echo\b[^&|;]*(&&|;)?\s*)?(exit \d+|true|:)?\s*$/;

function nodeToolchain({ has, read }: Files): Toolchain {
  const withNoLock = { setup: ["npm", "install"], check: ["npm", "test"] };
  const { setup, check } = PACKAGE_MANAGERS.find(({ locks }) => has(...locks)) ?? withNoLock;
  return TESTS_NOTHING.test(testScriptIn(read("package.json"))) ? { setup } : { setup, check };
}

function testScriptIn(manifest: string): string {
  try {
    return String(JSON.parse(manifest).scripts.test ?? "");
  } catch {
    return "";
  }
}
