import { beforeAll } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import { shellWords } from "../../../src/text/plain.ts";
import type { Driver } from "../../support/forge/driver.ts";
import { Front } from "../../support/forge/front.ts";
import { BOT, OWNER, READER, ROLES, STRANGER, WRITER } from "../../support/forge/people.ts";
import { until } from "../../support/wait.ts";
import { useGitea } from "./gitea.ts";

const VERDICTS = { changes: "REQUEST_CHANGES", comment: "COMMENT", approve: "APPROVED" };

/** Starts a Gitea for the calling file. Returns the function that makes a repository there, and gives its driver. */
export function useGiteaDriver() {
  const gitea = useGitea();
  const tokens = {};
  beforeAll(async () => {
    await Promise.all([WRITER, BOT, READER, STRANGER].map((user) => gitea.addUser(user)));
    tokens.own = gitea.tokens[OWNER];
    tokens.bot = await gitea.addToken(BOT, ["write:issue", "write:repository"]);
    tokens.readOnly = await gitea.addToken(OWNER, ["read:issue", "read:repository", "read:user"]);
    tokens.mute = await gitea.addToken(BOT, ["read:issue", "write:repository"]);
    tokens.readers = gitea.tokens[READER];
  });
  return async (_folder, scheme?) => {
    const { name, api } = await gitea.addRepository();
    for (const user of [WRITER, BOT, READER]) await api("PUT", `/collaborators/${user}`, { permission: ROLES[user] });
    const labels = {};
    for (const label of ["agent", "bug"])
      labels[label] = (await api("POST", "/labels", { name: label, color: "#00aa00" })).id;
    return new GiteaDriver({ gitea, name, api, tokens, labels, scheme });
  };
}

/** Passes a request on as a reverse proxy does, so that Gitea's links name the front. */
function forward(gitea, request, body) {
  const { protocol, pathname, search } = new URL(request.url);
  const headers = {
    ...request.headers.toJSON(),
    "x-forwarded-proto": protocol.slice(0, -1),
    "accept-encoding": "identity",
  };
  delete headers["transfer-encoding"];
  const passed = { method: request.method, headers, body: body.length > 0 ? body : undefined };
  return fetch(`${gitea.url}${pathname}${search}`, { ...passed, redirect: "manual", keepalive: false });
}

class GiteaDriver implements Driver {
  kind = "gitea";
  #gitea;
  #api;
  #labels;

  constructor({ gitea, name, api, tokens, labels, scheme }) {
    this.#gitea = gitea;
    this.#api = api;
    this.#labels = labels;
    this.name = name;
    this.tokens = tokens;
    this.front = new Front((request, body) => forward(gitea, request, body), scheme);
  }

  /** Does what sshd would for the owner's key. */
  async sshScript() {
    const point = generateKeyPairSync("ed25519").publicKey.export({ type: "spki", format: "der" }).subarray(-32);
    const key = `ssh-ed25519 ${Buffer.concat([Buffer.from("\0\0\0\vssh-ed25519\0\0\0 "), point]).toString("base64")}`;
    const { id } = await this.#gitea.api("POST", "/user/keys", { title: this.name, key });
    const serve = shellWords(this.#gitea.argv("serv", `key-${id}`));
    return `[ "$1" != -G ] || exit 0\nfor command; do :; done; SSH_ORIGINAL_COMMAND=$command exec ${serve}`;
  }

  async openIssue({ title, body, labels = [] }, by = OWNER) {
    const open = async () =>
      (await this.#api("POST", "/issues", { title, body, labels: labels.map((name) => this.#labels[name]) }, by))
        .number;
    return await (labels.length > 0 ? this.#mayLabel(by, open) : open());
  }

  async label(number, name, by = OWNER) {
    await this.#mayLabel(by, () => this.#api("POST", `/issues/${number}/labels`, { labels: [this.#labels[name]] }, by));
  }

  /** The API has no issue templates, so the user can write for a moment, which Harness does not see. */
  #mayLabel(user, action) {
    if (["admin", "write"].includes(ROLES[user])) return action();
    return this.front.atOnce(async () => {
      const route = `/collaborators/${user}`;
      await this.#api("PUT", route, { permission: "write" });
      const result = await action();
      await (ROLES[user] ? this.#api("PUT", route, { permission: ROLES[user] }) : this.#api("DELETE", route));
      return result;
    });
  }

  async unlabel(number, name) {
    await this.#api("DELETE", `/issues/${number}/labels/${this.#labels[name]}`);
  }

  async edit(number, fields, by = OWNER) {
    await this.#api("PATCH", `/issues/${number}`, fields, by);
  }

  setState(number, state) {
    return this.edit(number, { state });
  }

  async comment(number, body, by = OWNER) {
    return (await this.#api("POST", `/issues/${number}/comments`, { body }, by)).id;
  }

  async editComment(id, body, by = OWNER) {
    await this.#api("PATCH", `/issues/comments/${id}`, { body }, by);
  }

  async review(number, { verdict, body, inline = [] }, by) {
    const comments = inline.map(({ line, ...comment }) => ({ ...comment, new_position: line }));
    await this.#api("POST", `/pulls/${number}/reviews`, { event: VERDICTS[verdict], body, comments }, by);
  }

  /** Gitea refuses for a few seconds after either branch has moved. */
  async merge(number) {
    await until("Gitea merges", () => this.#api("POST", `/pulls/${number}/merge`, { Do: "merge" }).then(() => true));
  }

  async commit(branch, files) {
    const changes = Object.entries(files).map(([path, text]) => ({ operation: "create", path, content: btoa(text) }));
    return (await this.#api("POST", "/contents", { branch, files: changes, message: "By a person" })).commit.sha;
  }

  async protect(pattern, checks = []) {
    const name = pattern.replace("*", "**");
    const required = { enable_status_check: checks.length > 0, status_check_contexts: checks };
    await this.#api("POST", "/branch_protections", { rule_name: name, block_admin_merge_override: true, ...required });
    return () => this.#api("DELETE", `/branch_protections/${encodeURIComponent(name)}`);
  }

  async makePrivate() {
    await this.#api("PATCH", "", { private: true });
  }

  async status(sha, context, state, description) {
    await this.#api("POST", `/statuses/${sha}`, { context, state, description });
  }

  #seen({ number, title, body, state, html_url }) {
    return { number, title, body, state, url: html_url.replace(this.#gitea.url, this.front.origin) };
  }

  async issue(number) {
    return this.#seen(await this.#api("GET", `/issues/${number}`));
  }

  async pullRequests() {
    const pulls = [];
    for (let page = 1; pulls.length === (page - 1) * 50; page++)
      pulls.push(...(await this.#api("GET", `/pulls?state=all&sort=oldest&limit=50&page=${page}`)));
    return pulls
      .sort((a, b) => a.number - b.number)
      .map(({ user, head, base, merged, ...pull }) => ({
        ...this.#seen(pull),
        user: user.login,
        head: head.label,
        base: base.ref,
        sha: head.sha,
        merged,
      }));
  }

  async comments(number) {
    const comments = await this.#api("GET", `/issues/${number}/comments`);
    return comments.map(({ id, user, body }) => ({ id, user: user.login, body }));
  }

  git(...args) {
    const argv = ["git", "--git-dir", this.#gitea.gitFolder(this.name), ...args];
    const { success, stdout, stderr } = Bun.spawnSync(argv, { env: { PATH: "/usr/local/bin:/usr/bin:/bin" } });
    if (!success) throw new Error(`git ${args.join(" ")}: ${stderr}`);
    return stdout.toString().trim();
  }

  close() {
    this.front.down();
  }
}
