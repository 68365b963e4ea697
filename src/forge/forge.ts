/** One repository on a forge: the calls that all kinds share, and an adapter for the rest. */

import { DEFAULT_BASE, type ForgeSettings, GITHUB } from "../config/forge.ts";
import type { OneShot } from "../config/model.ts";
import { GitError, type GitInFolder } from "../git/git.ts";
import { MINUTE, SECOND } from "../text/duration.ts";
import { UserError } from "../text/errors.ts";
import { findRemote, type Remote } from "./address.ts";
import { Api } from "./api.ts";
import { ForgeFault, ifRefused, isOutage } from "./fault.ts";
import { gitea } from "./gitea.ts";
import { github } from "./github.ts";
import {
  type Adapter,
  type Issue,
  isSame,
  isWanted,
  type Labelling,
  type Pull,
  type RawComment,
  type Remark,
  toRemark,
  type User,
} from "./state.ts";
import { type Token, tokenFor, withToken } from "./token.ts";
import { markerFor } from "./wording.ts";

interface RawIssue {
  id: number;
  number: number;
  html_url: string;
  title: string;
  body?: string | null;
  user: User;
  state: string;
  labels: { name: string }[] | null;
  updated_at: string;
  pull_request?: object | null;
}

type Side = { ref: string; label: string; sha: string; repo: { id: number } | null };
type RawPull = RawIssue & { merged_at: string | null; head: Side; base: Side };
type RawRepository = { default_branch: string; archived: boolean; permissions?: { push: boolean } };

/** Asks git and the token's sources, but not yet the forge. */
export async function connect(
  forges: ForgeSettings[],
  { workdir, worktree }: Pick<OneShot, "workdir" | "worktree">,
): Promise<Forge> {
  const remote = await findRemote(forges, workdir, worktree?.base ?? DEFAULT_BASE);
  return new Forge(remote, await tokenFor(forges, remote, workdir));
}

export const pullNumber = (url: string): number => Number(url.split("/").at(-1));

export class Forge {
  readonly remote: Remote;
  readonly token: Token;
  readonly adapter: Adapter;
  readonly #api: Api;
  readonly #repo: string;
  readonly #writers = new Map<string, { canWrite: boolean; until: number }>();

  constructor(remote: Remote, token: Token) {
    const { root, repository, settings } = remote;
    this.remote = remote;
    this.token = token;
    this.#repo = `/repos/${repository}`;
    if (settings.kind === "gitea") {
      this.#api = new Api({ base: `${root}/api/v1`, token, pageSize: ["limit", 50], writeGapMs: 0 });
      this.adapter = gitea(this.#api, repository);
      return;
    }
    const [base, graphql] =
      settings.host === GITHUB ? ["https://api.github.com", "/graphql"] : [`${root}/api/v3`, "/../graphql"];
    const writeGapMs = Math.min(SECOND, settings.pollMs / 10);
    this.#api = new Api({ base, token, pageSize: ["per_page", 100], writeGapMs });
    this.adapter = github(this.#api, repository, graphql);
  }

  get name(): string {
    return `${this.remote.settings.host}/${this.remote.repository}`;
  }

  /** For the commands of git that talk to the remote. */
  signedIn(git: GitInFolder): GitInFolder {
    return withToken(git, this.remote.root, this.token.value);
  }

  /** Throws when a push would be refused. No API tells a token's own rights, which may be fewer than its user's. */
  async tryPush(git: GitInFolder): Promise<void> {
    const { name } = this.remote;
    await this.signedIn(git)(["push", "--dry-run", "--", name, ":refs/heads/harness-trial"]).catch((error) => {
      const cause =
        /\b40[13]\b|Authentication failed/.test(error.message) &&
        `the token from ${this.token.source} lacks the right to push`;
      throw error instanceof GitError && !isOutage(error)
        ? new UserError(`${cause || `git cannot push to ${name}`} (${error.message})`)
        : error;
    });
  }

  /** What else the token may not do. Each request is one that cannot succeed, and a forge looks at the right first. */
  async refusedWrites(): Promise<string[]> {
    const { default_branch: base } = await this.#api.get<RawRepository>(this.#repo);
    const trials = [
      ["open pull requests", "pulls", { title: "Harness", head: base, base }],
      ["comment", "issues/0/comments", { body: "Harness" }],
    ] as const;
    const refused: string[] = [];
    for (const [right, path, body] of trials)
      await this.#api.call("POST", `${this.#repo}/${path}`, body).catch((error) => {
        if (error instanceof ForgeFault && error.status === 403)
          refused.push(`the token from ${this.token.source} lacks the right to ${right}`);
      });
    return refused;
  }

  /** Whose the token is. Null for one that may not ask. */
  async user(): Promise<string | null> {
    return (await this.#api.get<User>("/user").catch(ifRefused([403], null)))?.login ?? null;
  }

  /** What would keep work from being published. */
  async lacks(): Promise<string[]> {
    const { repository } = this.remote;
    const { archived, permissions } = await this.#api.get<RawRepository>(this.#repo);
    return [
      ...(archived ? [`${repository} is archived`] : []),
      ...(permissions?.push === false
        ? [`the token from ${this.token.source} lacks the right to write to ${repository}`]
        : []),
    ];
  }

  async missingLabels(labels: string[]): Promise<string[]> {
    const known = labels.length > 0 ? await this.adapter.labels() : [];
    return labels.filter((label) => !known.some((name) => isSame(name, label)));
  }

  noLabel(label: string): string {
    return `${this.remote.repository} has no label "${label}"`;
  }

  async isTrusted(user: string): Promise<boolean> {
    const { trusted, pollMs } = this.remote.settings;
    if (user === "" || trusted.some((name) => isSame(name, user))) return user !== "";
    const now = performance.now();
    for (const [name, { until }] of this.#writers) if (until < now) this.#writers.delete(name);
    const known = this.#writers.get(user) ?? {
      canWrite: await this.adapter.canWrite(user),
      until: now + Math.min(pollMs, MINUTE),
    };
    this.#writers.set(user, known);
    return known.canWrite;
  }

  async trustedAmong(remarks: Remark[]): Promise<Remark[]> {
    const trusted: Remark[] = [];
    for (const remark of remarks) if (await this.isTrusted(remark.author)) trusted.push(remark);
    return trusted;
  }

  /** The open ones, oldest first. Gitea ignores a label that it does not know, and GitHub lists pull requests too. */
  async issuesWith(label: string): Promise<Issue[]> {
    const query = `state=open&labels=${encodeURIComponent(label)}&${this.adapter.queries.issues}`;
    const listed = await this.#api.list<RawIssue>(`${this.#repo}/issues?${query}`);
    const issues = listed.filter((each) => !each.pull_request).map(toIssue);
    return issues.filter((issue) => isWanted(issue, label)).sort((a, b) => a.number - b.number);
  }

  /** Null for one that has been deleted, or moved to another repository. */
  async issue(number: number): Promise<Issue | null> {
    const found = await this.#api.get<RawIssue>(`${this.#repo}/issues/${number}`).catch(ifRefused([404, 410], null));
    return found?.number === number ? toIssue(found) : null;
  }

  /** The last time that the label was put. */
  async labelling(issue: number, label: string): Promise<Labelling | undefined> {
    return (await this.adapter.labellings(issue)).findLast((each) => isSame(each.label, label));
  }

  /** Of an issue or a pull request. */
  async comments(number: number): Promise<Remark[]> {
    return (await this.#api.list<RawComment>(`${this.#repo}/issues/${number}/comments`)).map((raw) =>
      toRemark("comment", raw),
    );
  }

  /** Posts the text, unless a comment about this occasion is there already. */
  async sayOnce(number: number, occasion: string, text: string): Promise<void> {
    const marker = markerFor(occasion);
    if ((await this.comments(number)).some(({ body }) => body.startsWith(marker))) return;
    await this.#api.call("POST", `${this.#repo}/issues/${number}/comments`, { body: `${marker}\n${text}` });
  }

  /** Newest first, and at least those down to the number `oldest`. */
  async openPulls(oldest = 0): Promise<Pull[]> {
    const isEnough = (page: RawPull[]): boolean => page.some(({ number }) => number <= oldest);
    return (await this.#api.list(`${this.#repo}/pulls?state=open`, { isEnough })).map(toPull);
  }

  async lastClosedPulls(): Promise<Pull[]> {
    const path = `${this.#repo}/pulls?state=closed&${this.adapter.queries.lastClosed}`;
    return (await this.#api.list<RawPull>(path, { isEnough: () => true })).map(toPull);
  }

  async pullAt(url: string): Promise<Pull> {
    return toPull(await this.#api.get(`${this.#repo}/pulls/${pullNumber(url)}`));
  }

  async openPull(head: string, text: { title: string; body: string }): Promise<Pull> {
    const base = this.remote.target ?? (await this.#api.get<RawRepository>(this.#repo)).default_branch;
    return toPull(await this.#api.call("POST", `${this.#repo}/pulls`, { head, base, ...text }));
  }

  async closePull(number: number): Promise<void> {
    await this.#api.call("PATCH", `${this.#repo}/pulls/${number}`, { state: "closed" });
  }
}

const toIssue = (raw: RawIssue): Issue => ({
  id: raw.id,
  number: raw.number,
  url: raw.html_url,
  title: raw.title,
  body: raw.body ?? "",
  author: raw.user?.login ?? "",
  isOpen: raw.state === "open",
  labels: (raw.labels ?? []).map(({ name }) => name),
  updatedAt: Date.parse(raw.updated_at),
});

function toPull({ number, html_url, state, merged_at, head, base, updated_at }: RawPull): Pull {
  // Once the branch has been deleted, Gitea keeps its name only in the label.
  const branch = head.ref.startsWith("refs/pull/") ? head.label : head.ref;
  return {
    number,
    url: html_url,
    state: state === "open" ? state : merged_at ? "merged" : "closed",
    branch: head.repo?.id === base.repo?.id ? branch : null,
    head: head.sha,
    target: base.ref,
    updatedAt: Date.parse(updated_at),
  };
}
