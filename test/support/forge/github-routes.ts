/**
 * What the fake GitHub answers on each route. A route returns its facts, or throws a `Refusal`. The reply is then cut to the
 * shape that GitHub's description gives it, so a list of pull requests has no `merged`.
 */
import { OWNER, ROLES } from "./people.ts";

export const BODY_LIMIT = 65_536;

export class Refusal {
  constructor(status, message, more = {}) {
    this.status = status;
    this.facts = { message, documentation_url: "https://docs.github.com/rest", ...more };
  }
}

/** A list that is given a page at a time, inside the object that `wrap` makes if there is one. */
export class Paged {
  constructor(items, wrap = (page) => page) {
    Object.assign(this, { items, wrap });
  }
}

/** A file that another host serves, to which the reply redirects. */
export class Download {
  constructor(text) {
    this.text = text;
  }
}

function found(thing) {
  if (!thing) throw new Refusal(404, "Not Found");
  return thing;
}

function invalid(error) {
  throw new Refusal(422, "Validation Failed", { errors: [{ code: "custom", ...error }] });
}

function checkLength(body) {
  if ([...(body ?? "")].length > BODY_LIMIT)
    invalid({ field: "body", message: `body is too long (maximum is ${BODY_LIMIT} characters)` });
}

export const canWrite = (user) => ["admin", "write"].includes(ROLES[user]);

function needWriter({ user }, message = "Must have push access to the repository.") {
  if (!canWrite(user)) throw new Refusal(403, message);
}

const person = (login) => ({ login, id: Object.keys(ROLES).indexOf(login) + 2, type: "User" });

/** `author_association` misleads as GitHub's does: a reader is a member, and a writer whose membership is private is not. */
const byAuthor = ({ user }) => ({
  user: person(user),
  author_association: { admin: "OWNER", write: "CONTRIBUTOR", read: "MEMBER" }[ROLES[user]] ?? "NONE",
});

const repositoryFacts = ({ repo, web, user }) => ({
  name: repo.name.split("/")[1],
  full_name: repo.name,
  owner: person(OWNER),
  html_url: web,
  clone_url: `${web}.git`,
  default_branch: "main",
  has_issues: true,
  allow_merge_commit: true,
  allow_squash_merge: true,
  allow_rebase_merge: true,
  // The user's rights, whatever the token allows.
  permissions: { admin: ROLES[user] === "admin", push: canWrite(user), pull: true },
});

const pageUrl = ({ repo, web }, number) => `${web}/${repo.issue(number).pull ? "pull" : "issues"}/${number}`;

const issueFacts = (asked, issue) => ({
  ...issue,
  ...byAuthor(issue),
  html_url: pageUrl(asked, issue.number),
  labels: issue.labels.map((name) => ({ name })),
  comments: asked.repo.comments.filter(({ number }) => number === issue.number).length,
  pull_request: issue.pull && { html_url: pageUrl(asked, issue.number), merged_at: issue.pull.merged_at },
});

function pullFacts(asked, issue, mergeable = null) {
  const { pull } = issue;
  const side = (ref, sha) => ({
    ref,
    sha,
    label: `${OWNER}:${ref}`,
    user: person(OWNER),
    repo: repositoryFacts(asked),
  });
  return {
    ...issueFacts(asked, issue),
    ...pull,
    head: side(pull.head, pull.sha),
    base: side(pull.base, asked.repo.git.tip(pull.base)),
    merged: pull.merged_at !== null,
    merged_by: pull.merged_by ? person(pull.merged_by) : null,
    review_comments: about(asked.repo.inlineComments, issue).length,
    mergeable,
    mergeable_state: { true: "clean", false: "dirty", null: "unknown" }[mergeable],
  };
}

const commentFacts = (asked, comment) => ({
  ...comment,
  ...byAuthor(comment),
  html_url: `${pageUrl(asked, comment.number)}#comment-${comment.id}`,
  issue_url: `${asked.api}/issues/${comment.number}`,
  pull_request_url: `${asked.api}/pulls/${comment.number}`,
  original_line: comment.line,
  diff_hunk: `@@ -0,0 +${comment.line} @@`,
});

const eventFacts = ({ updated_at, actor, ...event }) => ({ ...event, actor: person(actor) });

const theIssue = ({ repo, path }) => found(repo.issue(path.issue_number));
const thePull = ({ repo, path }) => found(repo.issue(path.pull_number)?.pull && repo.issue(path.pull_number));
const theCommit = ({ repo, path }) => repo.git.tip(path.ref.replace(/^(refs\/)?heads\//, "")) ?? path.ref;
const about = (items, issue) => items.filter(({ number }) => number === issue.number);

function listed(items, { state = "open", since, sort = "created", direction }, usualDirection) {
  const time = (item) => Date.parse(sort === "updated" ? item.updated_at : item.created_at);
  const kept = items
    .filter((item) => state === "all" || !item.labels || item.state === state)
    .filter((item) => !since || Date.parse(item.updated_at) >= Date.parse(since))
    .sort((a, b) => time(a) - time(b));
  return (direction ?? usualDirection) === "desc" ? kept.reverse() : kept;
}

const comments = (asked, items) =>
  new Paged(listed(items, asked.query, "asc").map((comment) => commentFacts(asked, comment)));

function openPull(asked) {
  const { repo, body, user } = asked;
  const head = body.head.replace(`${OWNER}:`, "");
  needWriter(asked);
  checkLength(body.body);
  if (!body.title) invalid({ field: "title", code: "missing_field" });
  if ([...body.title].length > 256)
    invalid({ field: "title", message: "title is too long (maximum is 256 characters)" });
  for (const [field, branch] of Object.entries({ head, base: body.base }))
    if (!repo.git.tip(branch)) invalid({ field, code: "invalid" });
  if (repo.issues.some(({ pull, state }) => state === "open" && pull?.head === head && pull.base === body.base))
    invalid({ message: `A pull request already exists for ${OWNER}:${head}.` });
  if (!repo.git.git(["rev-list", `${body.base}..${head}`]))
    invalid({ message: `No commits between ${body.base} and ${head}` });
  return pullFacts(asked, repo.openPull(user, { ...body, head }));
}

function combinedStatus(asked) {
  const sha = theCommit(asked);
  const statuses = asked.repo.latest("statuses", sha).map((status) => ({ ...status, context: status.name }));
  const states = statuses.map((status) => status.state);
  const isRed = states.includes("failure") || states.includes("error");
  const state = isRed ? "failure" : states.length === 0 || states.includes("pending") ? "pending" : "success";
  const repository = repositoryFacts(asked);
  return new Paged(statuses, (page) => ({ state, sha, total_count: states.length, statuses: page, repository }));
}

function checkRuns(asked) {
  const runs = asked.repo.latest("checkRuns", theCommit(asked)).map((run) => ({
    ...run,
    head_sha: run.sha,
    status: run.state === "pending" ? "in_progress" : "completed",
    conclusion: run.state === "pending" ? null : run.state,
    started_at: run.created_at,
    completed_at: run.state === "pending" ? null : run.created_at,
    html_url: `${asked.web}/runs/${run.id}`,
    app: { slug: run.log ? "github-actions" : "other-ci", owner: person(OWNER) },
    output: { title: run.name, summary: run.description },
  }));
  return new Paged(runs, (page) => ({ total_count: runs.length, check_runs: page }));
}

const REPO = "/repos/{owner}/{repo}";

/** A fixed path comes before one with a name in its place. */
export const ROUTES = {
  "GET /user": ({ user }) => person(user),
  [`GET ${REPO}`]: repositoryFacts,
  [`GET ${REPO}/labels`]: ({ repo }) => new Paged(repo.labels.map((name, index) => ({ id: index + 1, name }))),
  [`GET ${REPO}/labels/{name}`]: ({ repo, path }) => ({
    name: found(repo.labels.find((name) => name.toLowerCase() === path.name.toLowerCase())),
  }),
  [`GET ${REPO}/branches/{branch}`]: ({ repo, path: { branch } }) => ({
    name: branch,
    commit: { sha: found(repo.git.tip(branch)) },
    protected: branch in repo.protections,
  }),
  [`GET ${REPO}/collaborators/{username}/permission`]: (asked) => {
    needWriter(asked, "Must have push access to view collaborator permission.");
    const permission = ROLES[asked.path.username] ?? "read";
    return { permission, role_name: permission, user: person(asked.path.username) };
  },

  [`GET ${REPO}/issues`]: (asked) => {
    const wanted = asked.query.labels?.toLowerCase().split(",") ?? [];
    const issues = asked.repo.issues.filter(({ labels }) => wanted.every((name) => labels.includes(name)));
    return new Paged(listed(issues, asked.query, "desc").map((issue) => issueFacts(asked, issue)));
  },
  [`GET ${REPO}/issues/comments`]: (asked) => comments(asked, asked.repo.comments),
  [`GET ${REPO}/issues/{issue_number}`]: (asked) => issueFacts(asked, theIssue(asked)),
  [`GET ${REPO}/issues/{issue_number}/events`]: (asked) => new Paged(theIssue(asked).events.map(eventFacts)),
  [`GET ${REPO}/issues/{issue_number}/comments`]: (asked) =>
    comments(asked, about(asked.repo.comments, theIssue(asked))),
  [`POST ${REPO}/issues/{issue_number}/comments`]: (asked) => {
    checkLength(asked.body.body);
    return commentFacts(asked, asked.repo.comment(theIssue(asked), asked.user, asked.body.body));
  },

  [`GET ${REPO}/pulls`]: (asked) => {
    const { head = "", base } = asked.query;
    // Without its owner, `head` is ignored.
    const matches = (pull) =>
      (!head.includes(":") || head === `${OWNER}:${pull.head}`) && (!base || base === pull.base);
    const pulls = asked.repo.issues.filter(({ pull }) => pull && matches(pull));
    const usualDirection = asked.query.sort === "updated" ? "asc" : "desc";
    return new Paged(listed(pulls, asked.query, usualDirection).map((issue) => pullFacts(asked, issue)));
  },
  [`POST ${REPO}/pulls`]: openPull,
  [`GET ${REPO}/pulls/comments`]: (asked) => comments(asked, asked.repo.inlineComments),
  [`GET ${REPO}/pulls/{pull_number}`]: (asked) => {
    const issue = thePull(asked);
    return pullFacts(asked, issue, issue.state === "open" ? asked.repo.isMergeable(issue) : null);
  },
  [`PATCH ${REPO}/pulls/{pull_number}`]: (asked) => {
    const { repo, body, user } = asked;
    const issue = thePull(asked);
    needWriter(asked);
    checkLength(body.body);
    if (body.state === "open" && issue.pull.merged_at) invalid({ field: "state", message: "state cannot be changed." });
    repo.edit(issue, user, body);
    repo.setState(issue, user, body.state ?? issue.state);
    return pullFacts(asked, issue);
  },
  [`PUT ${REPO}/pulls/{pull_number}/merge`]: (asked) => {
    const { sha, merge_method: method } = asked.body ?? {};
    const issue = thePull(asked);
    needWriter(asked);
    if (sha && sha !== issue.pull.sha)
      throw new Refusal(409, "Head branch was modified. Review and try the merge again.");
    const obstacle = asked.repo.merge(issue, asked.user, method);
    if (obstacle) throw new Refusal(405, obstacle);
    return { sha: issue.pull.merge_commit_sha, merged: true, message: "Pull Request successfully merged" };
  },
  [`GET ${REPO}/pulls/{pull_number}/reviews`]: (asked) => comments(asked, about(asked.repo.reviews, thePull(asked))),
  [`GET ${REPO}/pulls/{pull_number}/comments`]: (asked) =>
    comments(asked, about(asked.repo.inlineComments, thePull(asked))),
  [`GET ${REPO}/pulls/{pull_number}/reviews/{review_id}/comments`]: (asked) =>
    comments(
      asked,
      about(asked.repo.inlineComments, thePull(asked)).filter(
        (comment) => comment.pull_request_review_id === Number(asked.path.review_id),
      ),
    ),

  [`GET ${REPO}/commits/{ref}/status`]: combinedStatus,
  [`GET ${REPO}/commits/{ref}/check-runs`]: checkRuns,
  [`GET ${REPO}/actions/jobs/{job_id}/logs`]: ({ repo, path }) =>
    new Download(found(repo.checkRuns.find(({ id }) => id === Number(path.job_id))?.log)),
};

/** An issue's last edit, which only GraphQL has. The description does not cover GraphQL, so no other query is taken. */
export function answerGraphQl(repo, { query, variables = {} }) {
  const [, number, fields] = /\bissue\(number: ?(\$?\w+)\) ?{([\w\s{}]+)$/.exec(query) ?? [];
  const names = fields?.match(/\w+/g) ?? [];
  if (!number || names.some((name) => !["lastEditedAt", "editor", "login", "title", "body"].includes(name)))
    throw new Error(`the fake does not know the query ${query}`);
  const { title, body, edit } = repo.issue(variables[number.slice(1)] ?? number);
  const facts = { title, body, lastEditedAt: edit?.at ?? null, editor: edit && { login: edit.user } };
  const issue = Object.fromEntries(Object.entries(facts).filter(([name]) => names.includes(name)));
  return { data: { repository: { issue } } };
}
