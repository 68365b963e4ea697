import { copyFileSync, linkSync, mkdirSync, writeFileSync } from "node:fs";
import { shellWords } from "../../../src/text/plain.ts";
import { BINARY, HARNESS, RUNTIME_ENV, UNDER_DENO } from "../../support/programs.ts";
import { CLIS } from "./clis.ts";
import { required } from "./prerequisites.ts";
import { openSandbox } from "./sandbox.ts";

export const CONFIG = ".config/harness/harness.toml";
const WAIT_MS = 75_000;

/** A sandbox in which `harness` is on PATH, as a user would have it. */
export async function openHarness(options) {
  const box = await openSandbox(options);
  mkdirSync(box.path("bin"));
  // The real one is further down PATH, and would call this machine's system bus.
  writeFileSync(box.path("bin/systemd-inhibit"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  (UNDER_DENO ? installLauncher : installBinary)(box);
  return withVerbs(box);
}

/** The sandbox's user may not be able to read the checkout, so it gets the file itself. */
function installBinary(box) {
  try {
    linkSync(BINARY, box.path("bin/harness"));
  } catch {
    copyFileSync(BINARY, box.path("bin/harness"));
  }
}

/** This one does need a checkout that the sandbox's user can read. */
function installLauncher(box) {
  writeFileSync(box.path("bin/harness"), `#!/bin/sh\nexec ${shellWords(HARNESS)} "$@"\n`, { mode: 0o755 });
  Object.assign(box.env, RUNTIME_ENV, { DENO_DIR: box.path(".cache/deno") });
}

/** Adds the means to drive the `harness` that is on a sandbox's PATH. */
export function withVerbs(box) {
  const harness = (...args) => box.exec(["harness", ...args]);
  const tmux = (...args) => box.exec([required("tmux"), "-S", box.path("tmux.sock"), "-f", "/dev/null", ...args]);
  const pane = async () => (await tmux("capture-pane", "-p", "-J", "-S", "-")).stdout;

  async function json(...args) {
    const { code, stdout, stderr } = await harness(...args, "--json");
    if (!stdout) throw new Error(`harness ${args.join(" ")} printed no JSON and exited ${code}:\n${stderr}`);
    return JSON.parse(stdout);
  }

  return {
    ...box,
    harness,
    json,

    /** Makes `job`, run by `cli` in ~/work, the only harness of the default config. */
    configure(cli, keys) {
      const { kind, model } = CLIS[cli];
      const entries = Object.entries({ harness: kind, model, workdir: "~/work", ...keys }).filter(
        ([, value]) => value !== undefined,
      );
      box.write({ [CONFIG]: `[harness.job]\n${entries.map(pair).join("\n")}\n` });
    },

    /** The pane outlives serve, so that the last words of one that died can be shown. */
    serve: () => tmux("new-session", "-d", "harness serve; exec cat"),

    async waitFor(what, probe) {
      for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await Bun.sleep(250)) {
        const found = await probe();
        if (found) return found;
      }
      throw new Error(`Gave up waiting for ${what}. The pane shows:\n${await pane()}`);
    },
  };
}

function pair([key, value]) {
  const isTable = typeof value === "object" && !Array.isArray(value);
  return `${key} = ${isTable ? `{ ${Object.entries(value).map(pair).join(", ")} }` : JSON.stringify(value)}`;
}
