/** A user who is not root, with toolchains under HOME, a project in ~/work, and registries on a loopback of their own. */
import { expect } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CONFIG, openHarness } from "../agents/support/harness.ts";
import { job } from "../support/toml.ts";
import { installed } from "./install.ts";

export const PORTS = { public: 4100, private: 4200 };
export const urlOf = (registry) => `http://127.0.0.1:${PORTS[registry]}`;

export async function openMachine() {
  const box = await openHarness({ clis: [] });
  box.env.PATH = `${box.path(".local/bin")}:${box.path("bin")}:/usr/bin:/bin`;
  box.write({
    ".gitconfig": "[user]\nname = User\nemail = user@example.com\n[init]\ndefaultBranch = main\n",
    ".local/bin/.keep": "",
    "registry.mjs": readFileSync(join(import.meta.dirname, "registry.mjs")),
  });

  /** As the user would by hand. */
  async function sh(script, cwd = "work") {
    const { code, stdout, stderr } = await box.exec(["sh", "-ec", script], { cwd });
    if (code !== 0) throw new Error(`${script}\n${stdout}${stderr}`);
    return stdout.trim();
  }

  const node = join(installed("nodejs"), "bin/node");
  for (const [name, port] of Object.entries(PORTS))
    await sh(`mkdir ${name}; ${node} registry.mjs ${name} ${port} >/dev/null 2>&1 &`, ".");
  await box.waitFor("the registries", () => Object.keys(PORTS).every((name) => existsSync(box.path(`${name}.log`))));

  /** The archives that have been sent so far. */
  const downloads = () =>
    Object.keys(PORTS).flatMap((name) =>
      readFileSync(box.path(`${name}.log`), "utf8")
        .split("\n")
        .filter((path) => /\.(tgz|whl|crate|zip)$/.test(path))
        .map((path) => name + path),
    );

  /** Runs a job with a worktree and no sandbox key. Its check shows that it was confined. */
  async function attempt({ setup, work = "true", check }) {
    const confined = `test "$HOME" != ${box.env.HOME}; test ! -e ${box.path("registry.mjs")}; test "$(id -u)" != 0`;
    const keys = { prompt: "Go.", workdir: "~/work", worktree: true, worktree_setup: setup };
    box.write({ "bin/claude": `#!/bin/sh -e\n(${work}) >&2\necho '${JSON.stringify(DONE)}'\n` });
    await sh("chmod +x ~/bin/claude");
    box.write({ [CONFIG]: job({ ...keys, check: `${confined}; ${check}` }) });
    return box.json("run", "job");
  }

  async function run(steps) {
    const record = await attempt(steps);
    if (record.outcome !== "success") console.error((await box.harness("logs", String(record.id))).stdout);
    expect(record).toMatchObject({ outcome: "success", message: null, blocked: [] });
    return record;
  }

  return {
    ...box,
    sh,
    attempt,
    run,

    /** Puts a toolchain, or a part of one, at `name` under HOME. `bin` there goes first on PATH. */
    install(toolchain, name, { part = "", onPath = true } = {}) {
      const [from, to] = [join(installed(toolchain), part), box.path(name)];
      box.write({ [join(dirname(name), ".keep")]: "" });
      const copy = (flags) => Bun.spawnSync(["cp", flags, from, to]).success;
      if (!copy("-alT") && !copy("-aT")) throw new Error(`${from} could not be copied`);
      if (onPath) box.env.PATH = `${to}/bin:${box.env.PATH}`;
    },

    async commit(files) {
      box.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`work/${name}`, text])));
      await sh("git init -q; git add -A; git commit -qm start");
    },

    /** The first run downloads `expected`, and the second nothing. */
    async runTwice(steps, expected) {
      const before = downloads().length;
      await run(steps);
      expect(downloads().slice(before).sort()).toEqual(expected);
      await run(steps);
      expect(downloads().slice(before).sort()).toEqual(expected);
    },
  };
}

const DONE = { type: "result", subtype: "success", is_error: false, result: "Done.", num_turns: 1 };
