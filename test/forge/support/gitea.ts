/** A real Gitea, to be thrown away. Run directly, this installs it, and what the given tests need beside it. */
import { afterAll, beforeAll } from "bun:test";
import { chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { installClis, installProgram } from "../../agents/support/install.ts";
import { USER } from "../../agents/support/namespace.ts";
import { required } from "../../agents/support/prerequisites.ts";
import { OWNER } from "../../support/forge/people.ts";
import { IS_ROOT } from "../../support/programs.ts";
import { until } from "../../support/wait.ts";
import { freePort } from "../../support/webhooks.ts";

const install = () => installProgram("gitea", "1.25.5");
export const installLfs = () => installProgram("git-lfs", "3.7.1");

export { OWNER };

const PASSWORD = "dummy-password";

const settings = (folder, port) => `[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
LFS_START_SERVER = true
PUBLIC_URL_DETECTION = auto
SSH_CREATE_AUTHORIZED_KEYS_FILE = false
[database]
DB_TYPE = sqlite3
PATH = ${folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[actions]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;

class Gitea {
  url;
  /** By user, a token with every scope. */
  tokens = {};
  #folder;
  #server;
  #repositories = 0;

  async start() {
    if (Object.keys(networkInterfaces()).join() !== "lo")
      throw new Error("Gitea runs only in a network with nothing but loopback. Use `npm run test:forge`.");
    const port = freePort();
    this.url = `http://127.0.0.1:${port}`;
    this.#folder = mkdtempSync("/tmp/harness-gitea-");
    const config = join(this.#folder, "app.ini");
    writeFileSync(config, settings(this.#folder, port));
    for (const path of [this.#folder, config]) chownSync(path, USER.uid, USER.gid);

    await this.#run("migrate");
    const login = ["--username", OWNER, "--password", PASSWORD, "--email", `${OWNER}@example.invalid`];
    await this.#run("admin", "user", "create", "--admin", "--must-change-password=false", ...login);
    const log = join(this.#folder, "web.log");
    this.#server = this.#spawn(["web"], Bun.file(log));
    await until(
      () => `Gitea is up: ${readFileSync(log, "utf8")}`,
      async () => (await fetch(`${this.url}/api/healthz`)).ok,
    );
    this.tokens[OWNER] = await this.addToken(OWNER);
  }

  async stop() {
    this.#server?.kill("SIGKILL");
    await this.#server?.exited;
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Calls a route under /api/v1, and returns its JSON. Throws for anything but a 2xx. */
  api(method, route, body, user = OWNER) {
    return this.#request(method, route, body, `token ${this.tokens[user]}`);
  }

  /** A user with no rights in any repository. */
  async addUser(username) {
    const user = { username, password: PASSWORD, email: `${username}@example.invalid`, must_change_password: false };
    await this.api("POST", "/admin/users", user);
    this.tokens[username] = await this.addToken(username);
  }

  /** A public repository with one commit on `main`. Its `api` takes the routes under the repository. */
  async addRepository() {
    const wanted = { name: `app${++this.#repositories}`, auto_init: true, default_branch: "main" };
    const { full_name: name, html_url: url, clone_url: cloneUrl } = await this.api("POST", "/user/repos", wanted);
    return {
      name,
      url,
      cloneUrl,
      api: (method, route, ...rest) => this.api(method, `/repos/${name}${route}`, ...rest),
    };
  }

  async addToken(user, scopes = ["all"]) {
    const login = `Basic ${btoa(`${user}:${PASSWORD}`)}`;
    return (await this.#request("POST", `/users/${user}/tokens`, { name: scopes.join(), scopes }, login)).sha1;
  }

  /** Where Gitea keeps a repository. */
  gitFolder(name) {
    return join(this.#folder, "data/gitea-repositories", `${name}.git`);
  }

  /** The argv that runs Gitea's program, which refuses to run as root. */
  argv(...args) {
    const asUser = IS_ROOT ? [required("setpriv"), `--reuid=${USER.uid}`, `--regid=${USER.gid}`, "--clear-groups"] : [];
    const env = [`HOME=${this.#folder}`, `PATH=${dirname(required("git"))}:/usr/bin:/bin`];
    const places = ["--work-path", this.#folder, "--config", join(this.#folder, "app.ini")];
    return [...asUser, "/usr/bin/env", `--chdir=${this.#folder}`, ...env, install(), ...places, ...args];
  }

  async #request(method, route, body, authorization) {
    const headers = { authorization, "content-type": "application/json" };
    const response = await fetch(`${this.url}/api/v1${route}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${method} ${route} with ${response.status}: ${text}`);
    return text ? JSON.parse(text) : null;
  }

  async #run(...args) {
    const child = this.#spawn(args, "pipe");
    const [code, ...output] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
    if (code !== 0) throw new Error(`gitea ${args[0]} failed: ${output.join("")}`);
  }

  #spawn(args, output) {
    return Bun.spawn(this.argv(...args), { env: {}, stdio: ["ignore", output, output] });
  }
}

/** A Gitea for the tests of the calling file. Its memory grows with use, so no two files share one. */
export function useGitea() {
  const gitea = new Gitea();
  beforeAll(() => gitea.start());
  afterAll(() => gitea.stop());
  return gitea;
}

// Nothing can be installed once the tests have begun, since they have no way out.
if (import.meta.main) {
  install();
  if (process.argv.slice(2).join() !== "test/forge/smoke.test.ts") {
    installLfs();
    installClis(["claude"]);
  }
}
