import { BareRepository } from "./bare-repository.ts";
import { OWNER } from "./people.ts";

/** Forges keep their times to the second. */
const now = () => new Date().toISOString().replace(/\.\d+/, "");

const CLOSES = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)/gi;

/** What the fake GitHub knows of its one repository, and what can happen to it. Who may do what is decided elsewhere. */
export class GitHubRepository {
  name = `${OWNER}/app`;
  labels = ["agent", "bug"];
  /** Pull requests too, which have `pull`. */
  issues = [];
  comments = [];
  reviews = [];
  inlineComments = [];
  statuses = [];
  checkRuns = [];
  /** By branch, the checks that a merge into it needs. */
  protections = {};
  #ids = {};

  constructor(path) {
    this.git = new BareRepository(path);
  }

  /** Each kind counts for itself, so a comment, a review and an inline comment may have the same id. */
  #record(kind, fields) {
    this.#ids[kind] = (this.#ids[kind] ?? 5_000_000_000) + 1;
    return { id: this.#ids[kind], created_at: now(), updated_at: now(), ...fields };
  }

  #note(issue, event, actor, more) {
    issue.events.push(this.#record("event", { event, actor, ...more }));
    issue.updated_at = now();
  }

  issue(number) {
    return this.issues[number - 1];
  }

  openIssue(user, title, body) {
    const blank = { state: "open", closed_at: null, labels: [], events: [], edit: null };
    this.issues.push(this.#record("issue", { number: this.issues.length + 1, user, title, body, ...blank }));
    return this.issues.at(-1);
  }

  setLabel(issue, user, name, isOn) {
    if (issue.labels.includes(name) === isOn) return;
    issue.labels = isOn ? [...issue.labels, name] : issue.labels.filter((each) => each !== name);
    this.#note(issue, isOn ? "labeled" : "unlabeled", user, { label: { name } });
  }

  /** A new body leaves no event. */
  edit(issue, user, { title = issue.title, body = issue.body }) {
    if (title !== issue.title) this.#note(issue, "renamed", user, { rename: { from: issue.title, to: title } });
    if (body !== issue.body) Object.assign(issue, { edit: { at: now(), user }, updated_at: now() });
    Object.assign(issue, { title, body });
  }

  setState(issue, user, state) {
    if (issue.state === state) return;
    Object.assign(issue, { state, closed_at: state === "closed" ? now() : null });
    this.#note(issue, state === "closed" ? "closed" : "reopened", user);
  }

  comment(issue, user, body) {
    this.comments.push(this.#record("comment", { number: issue.number, user, body }));
    issue.updated_at = now();
    return this.comments.at(-1);
  }

  editComment(id, body) {
    const comment = this.comments.find((each) => each.id === id);
    Object.assign(comment, { body, updated_at: now() });
  }

  review(issue, user, state, body, inline) {
    const about = { number: issue.number, user, commit_id: issue.pull.sha };
    const review = this.#record("review", { ...about, state, body, submitted_at: now() });
    this.reviews.push(review);
    for (const comment of inline)
      this.inlineComments.push(this.#record("inline", { ...about, ...comment, pull_request_review_id: review.id }));
    issue.updated_at = now();
  }

  /** Neither a status nor a check run moves a pull request's `updated_at`. */
  report(kind, fields) {
    this[kind].push(this.#record(kind, fields));
  }

  /** Of each name, the latest on the commit. */
  latest(kind, sha) {
    const byName = new Map(this[kind].filter((each) => each.sha === sha).map((each) => [each.name, each]));
    return [...byName.values()];
  }

  openPull(user, { title, body = null, head, base, draft = false }) {
    const issue = this.openIssue(user, title, body);
    issue.pull = { head, base, draft, sha: null, merged_at: null, merge_commit_sha: null };
    this.followPushes();
    return issue;
  }

  /** Pushes over ssh go straight to git, so the pull requests catch up whenever somebody looks. */
  followPushes() {
    for (const issue of this.issues.filter(({ pull, state }) => pull && state === "open")) {
      const sha = this.git.tip(issue.pull.head);
      if (!sha) this.setState(issue, OWNER, "closed");
      if (!sha || sha === issue.pull.sha) continue;
      issue.pull.sha = sha;
      issue.updated_at = now();
      this.git.setRef(`refs/pull/${issue.number}/head`, sha);
    }
  }

  /** GitHub does not know when it is first asked after a push, and says null. */
  isMergeable({ pull }) {
    const pair = [this.git.tip(pull.base), pull.sha];
    if (pull.trial?.pair !== pair.join()) pull.trial = { pair: pair.join(), isClean: null };
    else pull.trial.isClean ??= this.git.mergedTree(...pair) !== null;
    return pull.trial.isClean;
  }

  /** Returns why not, if it cannot. */
  merge(issue, user, method = "merge") {
    const { pull } = issue;
    const base = this.git.tip(pull.base);
    const tree = issue.state === "open" && !pull.draft && this.git.mergedTree(base, pull.sha);
    if (!tree) return "Pull Request is not mergeable";
    const passed = [...this.latest("statuses", pull.sha), ...this.latest("checkRuns", pull.sha)]
      .filter(({ state }) => state === "success")
      .map(({ name }) => name);
    const missing = this.protections[pull.base]?.find((name) => !passed.includes(name));
    if (missing) return `Required status check "${missing}" is expected.`;

    const parents = ["-p", base, ...(method === "merge" ? ["-p", pull.sha] : [])];
    const commit = this.git.git(["commit-tree", tree, ...parents, "-m", `Merge pull request #${issue.number}`]);
    this.git.setRef(`refs/heads/${pull.base}`, commit);
    Object.assign(pull, { merged_at: now(), merge_commit_sha: commit, merged_by: user });
    const words = `${issue.body}\n${this.git.git(["log", "--format=%B", `${base}..${pull.sha}`])}`;
    const fixed =
      pull.base === "main" ? [...words.matchAll(CLOSES)].flatMap((match) => this.issue(match[1]) ?? []) : [];
    for (const each of [issue, ...fixed]) this.setState(each, user, "closed");
  }
}
