/** The pinned toolchains, from conda-forge, in the cache of the agent CLIs. Run directly, it fills that cache. */
import { dirname } from "node:path";
import { fromConda } from "../agents/support/install.ts";

const PINS = {
  nodejs: "26.10.0",
  pnpm: "10.33.0",
  uv: "0.12.21",
  go: "1.26.3",
  rust: "1.96.0",
  mise: "2026.4.3",
  "git-lfs": "3.7.1",
  pytest: "9.1.1",
  "pre-commit": "4.7.0",
};

/** The folder that a toolchain is installed in. Go's other package brings a C compiler. */
export const installed = (name) => dirname(fromConda(name === "go" ? "go-nocgo" : name, PINS[name]));

if (import.meta.main) for (const name of Object.keys(PINS)) installed(name);
