import { chownSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Account } from "../mock/account.ts";
import { type Heard, TOKENS } from "../mock/api.ts";
import { ANSWER, say } from "../mock/script.ts";
import { CLIS } from "./clis.ts";
import { installClis } from "./install.ts";
import { openNamespace, USER } from "./namespace.ts";
import { makeCertificates, SUBSCRIPTIONS } from "./subscriptions.ts";

/**
 * A scratch HOME in which the CLIs named in `clis` (each with the user's own settings) reach the mock model and nothing
 * else. No variable of this process gets in. Relative paths are under HOME.
 * `script` answers the agents' turns, and `aside` their calls without tools, such as for a title or a summary.
 * With `loginEndsAt` they have no API key, but a subscription's login whose access token ends then.
 * `asRoot` gives HOME to the root who runs the tests, and runs every command as that root.
 */
export async function openSandbox({
  clis,
  script = say(ANSWER),
  aside = say("A title"),
  settings = {},
  loggedOut = false,
  loginEndsAt = undefined,
  asRoot = false,
  homePrefix = "harness-agents-",
}) {
  const folders = installClis(clis);
  const turns: Heard[] = [];
  const bill = [];
  const home = realpathSync(mkdtempSync(join(tmpdir(), homePrefix)));
  const path = (name) => join(home, name);
  const account = new Account();
  const vendors = loginEndsAt && {
    certificates: makeCertificates(path("certificates")),
    decide: (visit) => account.decide(visit),
  };
  const namespace = await openNamespace(async (heard) => {
    const isTurn = heard.tools.length > 0;
    if (isTurn) turns.push(heard);
    const reply = await (isTurn ? script(heard) : aside(heard));
    const { input, cached, cacheWrite, output, thinking } = { ...TOKENS, ...reply.usage };
    if (!("refuse" in reply)) bill.push({ input: input + cached + cacheWrite, output: output + thinking });
    return reply;
  }, vendors);

  const owner = asRoot ? { uid: 0, gid: 0 } : USER;
  chownSync(home, owner.uid, owner.gid);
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
  for (const name of vendors ? clis : []) {
    const authority = path("certificates/authority.pem");
    const trust = { SSL_CERT_FILE: authority, NODE_EXTRA_CA_CERTS: authority };
    Object.assign(env, trust, { HTTPS_PROXY: namespace.proxy, https_proxy: namespace.proxy }, SUBSCRIPTIONS[name].env);
    const tokens = { access: account.issue(loginEndsAt), refresh: account.refresh, endsAt: loginEndsAt };
    for (const [file, data] of Object.entries(SUBSCRIPTIONS[name].files(tokens)))
      write({ [file]: JSON.stringify(data) });
  }
  for (const name of loggedOut || vendors ? [] : clis) {
    Object.assign(env, CLIS[name].env(namespace.url));
    write(CLIS[name].files(namespace.url, settings[name]));
  }

  return {
    /** The requests that offered tools, in order: the agents' real turns. */
    turns,
    /** The tokens of each call that the mock has answered. */
    bill,
    account,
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
