import { expect } from "bun:test";
import type { Driver } from "./driver.ts";
import { Front } from "./front.ts";
import { GitHubRepository } from "./github-repository.ts";
import { GitHubServer } from "./github-server.ts";
import { OWNER } from "./people.ts";

const VERDICTS = { changes: "CHANGES_REQUESTED", comment: "COMMENTED", approve: "APPROVED" };

/** A fake GitHub with one repository, which it keeps in `folder`. */
export class FakeGitHub implements Driver {
  kind = "github";
  #repo;

  constructor(folder, scheme?) {
    this.#repo = new GitHubRepository(folder);
    this.#repo.git.commit("main", { "README.md": "readme\n" }, "Start");
    this.server = new GitHubServer(this.#repo);
    this.front = new Front((request, body) => this.server.answer(request, body), scheme);
    this.name = this.#repo.name;
    this.tokens = this.server.tokens;
  }

  #find(number) {
    this.#repo.followPushes();
    return this.#repo.issue(number);
  }

  async sshScript() {
    return `for command; do :; done; command=\${command%% *}; exec git "\${command#git-}" '${this.#repo.git.path}'`;
  }

  async openIssue({ title, body = null, labels = [] }, by = OWNER) {
    const issue = this.#repo.openIssue(by, title, body);
    for (const name of labels) this.#repo.setLabel(issue, by, name, true);
    return issue.number;
  }

  async label(number, name, by = OWNER) {
    this.#repo.setLabel(this.#find(number), by, name, true);
  }

  async unlabel(number, name) {
    this.#repo.setLabel(this.#find(number), OWNER, name, false);
  }

  async edit(number, fields, by = OWNER) {
    this.#repo.edit(this.#find(number), by, fields);
  }

  async setState(number, state) {
    this.#repo.setState(this.#find(number), OWNER, state);
  }

  async comment(number, body, by = OWNER) {
    return this.#repo.comment(this.#find(number), by, body).id;
  }

  async editComment(id, body) {
    this.#repo.editComment(id, body);
  }

  async review(number, { verdict, body = "", inline = [] }, by) {
    this.#repo.review(this.#find(number), by, VERDICTS[verdict], body, inline);
  }

  async merge(number) {
    expect(this.#repo.merge(this.#find(number), OWNER)).toBeUndefined();
  }

  async commit(branch, files) {
    return this.#repo.git.commit(branch, files, "By a person");
  }

  async protect(pattern, checks = []) {
    const { protections, git } = this.#repo;
    protections[pattern] = checks;
    git.refusePushesTo(Object.keys(protections));
    return async () => {
      delete protections[pattern];
      git.refusePushesTo(Object.keys(protections));
    };
  }

  async makePrivate() {
    this.server.isPrivate = true;
  }

  async status(sha, name, state, description = null) {
    this.#repo.report("statuses", { sha, name, state, description });
  }

  /** GitHub's other kind of check. `state` is "pending", or a conclusion. One with a `log` is a job of Actions. */
  async checkRun(sha, name, state, { description = null, log = undefined } = {}) {
    this.#repo.report("checkRuns", { sha, name, state, description, log });
  }

  async issue(number) {
    const { title, body, state, pull } = this.#find(number);
    return {
      number,
      title,
      body,
      state,
      url: `${this.front.origin}/${this.name}/${pull ? "pull" : "issues"}/${number}`,
    };
  }

  pullRequests() {
    const pulls = this.#repo.issues.filter(({ pull }) => pull);
    return Promise.all(
      pulls.map(async ({ number, user, pull }) => {
        const issue = await this.issue(number);
        return { ...issue, user, head: pull.head, base: pull.base, sha: pull.sha, merged: pull.merged_at !== null };
      }),
    );
  }

  async comments(number) {
    return this.#repo.comments
      .filter((each) => each.number === number)
      .map(({ id, user, body }) => ({ id, user, body }));
  }

  git(...args) {
    return this.#repo.git.git(args);
  }

  close() {
    this.front.down();
    this.server.storage?.down();
    expect(this.server.violations).toEqual([]);
  }
}
