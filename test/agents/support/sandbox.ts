import { chownSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Heard } from "../mock/api.ts";
import { ANSWER, say } from "../mock/script.ts";
import { CLIS } from "./clis.ts";
import { installClis } from "./install.ts";
import { openNamespace, USER } from "./namespace.ts";

/**
 * A scratch HOME in which the CLIs named in `clis` (each with the user's own settings) reach the mock model and nothing
 * else. No variable of this process gets in. Relative paths are under HOME.
 * `script` answers the agents' turns, and `aside` their calls without tools, such as for a title or a summary.
 * `asRoot` gives HOME to the root who runs the tests, and runs every command as that root.
 */
export async function openSandbox({
  clis,
  script = say(ANSWER),
  aside = say("A title"),
  settings = {},
  loggedOut = false,
  asRoot = false,
  homePrefix = "harness-agents-",
}) {
  const folders = installClis(clis);
  const turns: Heard[] = [];
  const namespace = await openNamespace((heard) => {
    const isTurn = heard.tools.length > 0;
    if (isTurn) turns.push(heard);
    return isTurn ? script(heard) : aside(heard);
  });

  const home = realpathSync(mkdtempSync(join(tmpdir(), homePrefix)));
  const owner = asRoot ? { uid: 0, gid: 0 } : USER;
  chownSync(home, owner.uid, owner.gid);
  const path = (name) => join(home, name);
  const env = {
    HOME: home,
    LANG: "C.UTF-8",
    PATH: [path("bin"), ...[...clis, "node"].map((name) => folders[name]), "/usr/bin", "/bin"].join(":"),
    SHELL: "/bin/bash",
    TMPDIR: mkdir(path("tmp"), owner),
  };

  function write(files) {
    for (const [name, text] of Object.entries(files)) {
      mkdir(dirname(path(name)), owner);
      writeFileSync(path(name), text);
      chownSync(path(name), owner.uid, owner.gid);
    }
  }

  async function exec(argv, options = {}) {
    const child = Bun.spawn(namespace.enter(argv, path(options.cwd ?? "."), options.asRoot ?? asRoot), {
      env: { ...env, ...options.env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
    return { code, stdout, stderr };
  }

  mkdir(path("work"), owner);
  for (const name of loggedOut ? [] : clis) {
    Object.assign(env, CLIS[name].env(namespace.url));
    write(CLIS[name].files(namespace.url, settings[name]));
  }

  return {
    /** The requests that offered tools, in order: the agents' real turns. */
    turns,
    url: namespace.url,
    /** What every command gets. A test may change it. */
    env,
    path,
    write,
    exec,
    async [Symbol.asyncDispose]() {
      await namespace.close();
      rmSync(home, { recursive: true, force: true });
    },
  };
}

function mkdir(folder, owner) {
  if (existsSync(folder)) return folder;
  mkdir(dirname(folder), owner);
  mkdirSync(folder);
  chownSync(folder, owner.uid, owner.gid);
  return folder;
}
