/** The tests of the forge are worth only as much as the fake's refusals. */
import { expect } from "bun:test";
import { FakeGitHub } from "../support/forge/github.ts";
import { ROUTES } from "../support/forge/github-routes.ts";
import { STRANGER, WRITER } from "../support/forge/people.ts";
import { scenario } from "../support/sandbox.ts";

function openFake(box) {
  const github = new FakeGitHub(box.path("forge.git"), "http");
  box.onDispose(() => github.front.down());
  const call = (route, { token = "own", body = undefined, headers = {} } = {}) => {
    const [method, path] = route.split(" ");
    const url = `${github.front.origin}/api/v3${path.replace("~", `/repos/${github.name}`)}`;
    const authorization = `Bearer ${github.tokens[token]}`;
    return fetch(url, { method, body: JSON.stringify(body), headers: { authorization, ...headers } });
  };
  return { github, call };
}

scenario("the fake GitHub takes a push only with the right, and has a described answer on every route", async (box) => {
  const { github, call } = openFake(box);
  const git = (...args) => Bun.spawn(["git", ...args], { cwd: box.home, env: box.env, stderr: "ignore" }).exited;
  const url = (token) => `http://x:${github.tokens[token]}@${github.front.host}/${github.name}.git`;
  const push = (token) => git("-C", "app", "push", url(token), "HEAD:topic");
  await git("clone", url("own"), "app");
  await git("-C", "app", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "x", "--allow-empty");
  const unprotect = await github.protect("top*");
  expect([await push("wrong"), await push("readOnly"), await push("readers"), await push("bot")]).toEqual([
    128, 128, 128, 1,
  ]);
  await unprotect();
  expect(await push("bot")).toBe(0);

  await github.openIssue({ title: "Broken", labels: ["bug", "agent"] }, STRANGER);
  await github.edit(1, { title: "Still broken" });
  await github.unlabel(1, "bug");
  const wanted = { body: { title: "Mend", body: "Closes #1", head: "topic", base: "main" } };
  expect([(await call("POST ~/pulls", wanted)).status, (await call("POST ~/pulls", wanted)).status]).toEqual([
    201, 422,
  ]);
  const [{ sha }] = await github.pullRequests();
  await github.review(2, { verdict: "changes", inline: [{ path: "README.md", line: 1, body: "No" }] }, WRITER);
  await github.status(sha, "test", "failure");
  await github.checkRun(sha, "lint", "failure", { log: '{"log": 1}' });
  expect((await call("POST ~/issues/1/comments", { body: { body: "x".repeat(65_537) } })).status).toBe(422);
  expect((await call("POST ~/issues/1/comments", { body: { body: "x" } })).status).toBe(201);
  expect((await call("PATCH ~/pulls/2", { body: { title: "Mended" } })).status).toBe(200);
  expect((await call("PUT ~/pulls/2/merge", { body: { sha: "0" } })).status).toBe(409);
  expect((await call("PUT ~/pulls/2/merge", { body: { sha } })).status).toBe(200);
  expect(await github.issue(1)).toMatchObject({ state: "closed" });

  const id = 5_000_000_001;
  const names = { issue_number: 1, pull_number: 2, review_id: id, job_id: id, ref: sha, name: "agent", branch: "main" };
  for (const route of Object.keys(ROUTES).filter((each) => each.startsWith("GET"))) {
    const filled = route.replace("/repos/{owner}/{repo}", "~").replace(/{(\w+)}/g, (_, name) => names[name] ?? WRITER);
    const response = await call(/(issues|pulls)$/.test(filled) ? `${filled}?state=all` : filled);
    expect([route, response.status, await response.text()]).toEqual([route, 200, expect.stringMatching(/^\[?{"/)]);
  }
  expect(await (await call("GET ~/issues/1/events")).json()).toMatchObject([
    { event: "labeled", actor: { login: STRANGER } },
    { event: "labeled", label: { name: "agent" } },
    { event: "renamed", rename: { to: "Still broken" } },
    { event: "unlabeled" },
    { event: "closed" },
  ]);
  expect((await (await call("GET ~/pulls?state=closed")).json())[0]).not.toHaveProperty("merged");
  github.close();
});

scenario("the fake GitHub pages, counts no 304, and notes what the description does not allow", async (box) => {
  const { github, call } = openFake(box);
  for (let count = 0; count < 101; count++) await github.openIssue({ title: "Broken" });

  const first = await call("GET ~/issues?per_page=500");
  const again = await call("GET ~/issues?per_page=500", { headers: { "if-none-match": first.headers.get("etag") } });

  expect(await first.json()).toHaveLength(100);
  expect(first.headers.get("link")).toContain('page=2>; rel="next"');
  expect([again.status, github.server.used]).toEqual([304, 1]);
  expect((await call("GET /user", { token: "wrong" })).status).toBe(401);

  await call("GET ~/issues?limit=50&state=opened");
  await call("POST ~/issues/1/comments", { body: { text: "x" } });
  await call("GET ~/pulls/main/topic");
  expect(github.server.violations).toEqual([
    expect.stringMatching(/no parameter limit; state must be equal to one of/),
    expect.stringMatching(/no field text; body must have required property 'body'/),
    expect.stringMatching(/no such route/),
  ]);
});
