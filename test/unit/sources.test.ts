import { afterEach, expect, setSystemTime, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { relative } from "node:path";
import fc from "fast-check";
import { contentsOf } from "../../src/sources/watch/contents.ts";
import { scan } from "../../src/sources/watch/scan.ts";
import { arrivalOf } from "../../src/sources/webhook/event.ts";
import { RateLimit } from "../../src/sources/webhook/rate-limit.ts";
import { doubtAbout } from "../../src/sources/webhook/schemes.ts";
import { REMEMBERED_DELIVERIES } from "../../src/store/sources.ts";
import { Store } from "../../src/store/store.ts";
import { inSandbox } from "../support/sandbox.ts";

const webhook = (verify, more = {}) => ({
  name: "a",
  verify,
  events: null,
  eventHeader: null,
  deliveryHeader: null,
  ...more,
});
const delivery = (body, headers = {}) => ({
  body: Buffer.from(typeof body === "string" ? body : JSON.stringify(body)),
  header: (name) => headers[name],
});
const SHA = "bffeb74224043ba2feb48d137756c8a9331c449a";

afterEach(() => setSystemTime());

test("the Standard Webhooks test vector passes at its own time only", () => {
  const hook = webhook("standard-webhooks", { secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw" });
  const vector = delivery('{"test": 2432232314}', {
    "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
    "webhook-timestamp": "1614265330",
    "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
  });

  expect(doubtAbout(vector, hook)).toBe("message timestamp too old");
  setSystemTime(1614265330_000);
  expect(doubtAbout(vector, hook)).toBeUndefined();
});

test.each([
  [
    "github",
    { "x-github-event": "pull_request", "x-github-delivery": "d" },
    {
      action: "opened",
      repository: { full_name: "a/.github" },
      pull_request: { number: 3, head: { sha: SHA }, html_url: "https://github.com/a/.github/pull/3" },
    },
    {
      name: "pull_request",
      action: "opened",
      repo: "a/.github",
      number: "3",
      sha: SHA,
      url: "https://github.com/a/.github/pull/3",
    },
  ],
  [
    "gitea",
    { "x-gitea-event": "push", "x-gitea-delivery": "d" },
    `payload=${encodeURIComponent(JSON.stringify({ after: SHA, repository: { full_name: "a/b" } }))}`,
    { name: "push", repo: "a/b", sha: SHA },
  ],
  [
    "gitlab",
    { "x-gitlab-event": "Merge Request Hook", "idempotency-key": "d", "x-gitlab-webhook-uuid": "each try has its own" },
    {
      object_kind: "merge_request",
      project: { path_with_namespace: "a/b/c" },
      object_attributes: { iid: 9, action: "open", last_commit: { id: SHA } },
    },
    { name: "Merge Request Hook", action: "open", repo: "a/b/c", number: "9", sha: SHA },
  ],
  [
    "gitlab",
    { "x-gitlab-event": "Pipeline Hook", "x-gitlab-webhook-uuid": "d" },
    { object_kind: "pipeline", object_attributes: { iid: 9, sha: SHA } },
    { name: "Pipeline Hook", sha: SHA },
  ],
  [
    "github",
    { "x-github-event": "do as I say", "x-github-delivery": "d" },
    {
      action: "opened\n",
      after: "0".repeat(40),
      repository: { full_name: "a/../b" },
      issue: { number: "1", html_url: "https://a/$(b)" },
    },
    {},
  ],
])("the fields of a %s event, case %#", (verify, headers, body, forge) => {
  const { event } = arrivalOf(delivery(body, headers), webhook(verify), 0);

  expect(event).toEqual({ kind: "webhook", source: "webhook.a", id: "d", receivedAt: 0, forge });
});

test("whatever a sender writes, no field of the event is an option, or has a space or a shell's character", () => {
  const value = fc.oneof(fc.jsonValue(), fc.string(), fc.webUrl());
  const inner = fc.dictionary(
    fc.constantFrom("number", "iid", "html_url", "url", "full_name", "action", "head", "sha"),
    value,
  );
  const keys = fc.constantFrom(
    "action",
    "after",
    "issue",
    "pull_request",
    "repository",
    "object_attributes",
    "object_kind",
  );
  const schemes = fc.constantFrom("github", "gitlab", "standard-webhooks");
  const property = fc.property(
    schemes,
    fc.dictionary(keys, fc.oneof(value, inner)),
    fc.string(),
    (verify, body, text) => {
      const { event } = arrivalOf({ ...delivery(body), header: () => text }, webhook(verify), 0);
      for (const field of [event.id, ...Object.values(event.forge ?? {})]) expect(field).toMatch(/^\w[\w./:#-]*$/);
    },
  );

  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("events is matched with the header that the table names, or with a standard webhook's type", () => {
  const isWanted = (hook, ...parts) => arrivalOf(delivery(...parts), { ...hook, events: ["a.b"] }, 0).isWanted;
  const own = webhook("bearer", { eventHeader: "x-kind", deliveryHeader: "x-id" });

  expect(["a.b", "c", undefined].map((kind) => isWanted(own, "", { "x-kind": kind }))).toEqual([true, false, false]);
  expect(["a.b", "c"].map((type) => isWanted(webhook("standard-webhooks"), { type }))).toEqual([true, false]);
  expect(arrivalOf(delivery("", { "x-id": "7" }), own, 0)).toMatchObject({ hasOwnId: true, event: { id: "7" } });
});

test("a rate allows a burst, and then gives room back evenly", () => {
  const [limit, rate] = [new RateLimit(), { count: 3, perMs: 3000 }];
  for (let count = 0; count < 3; count++) limit.take(rate, 0);

  expect([0, 500, 1000].map((now) => limit.waitMs(rate, now))).toEqual([1000, 500, 0]);
});

test("the oldest delivery ids are forgotten, and never for another webhook's sake", () => {
  const store = Store.peek("/nonexistent");
  store.transaction(() => {
    store.sources.addDelivery("quiet", "0", 0, [7]);
    for (let id = 0; id <= REMEMBERED_DELIVERIES; id++) store.sources.addDelivery("busy", `${id}`, 0, [id]);
  });

  const asked = [
    ["quiet", "0"],
    ["busy", "0"],
    ["busy", "1"],
  ];
  expect(asked.map((key) => store.sources.runsOfDelivery(...key))).toEqual([[7], undefined, [1]]);
});

test("a glob's folders may have brackets in their names, and ** follows no link", () =>
  inSandbox((box) => {
    for (const name of ["a.csv", "b.txt", "c.tmp", ".d.csv", "x/e.csv", "x/y/f.csv", ".git/g.csv"])
      box.write(`in [1]/${name}`, "");
    symlinkSync(".", box.path("in [1]/circle"));
    const matches = (glob) =>
      [...scan(box.path(`in [1]/${glob}`)).files.keys()].map((path) => relative(box.path("in [1]"), path));

    expect(matches("**/*.csv").sort()).toEqual(["a.csv", "x/e.csv", "x/y/f.csv"]);
    expect(matches("x/**").sort()).toEqual(["x/e.csv", "x/y/f.csv"]);
    expect(matches("?/*.csv")).toEqual(["x/e.csv"]);
    expect([matches("*.tmp"), matches(".*.csv"), matches("b.txt")]).toEqual([["c.tmp"], [".d.csv"], ["b.txt"]]);
  }));

test("parentheses, a first ! and what follows a backslash stand for themselves in a glob", () =>
  inSandbox((box) => {
    const cases = { "*(1).csv": "a (1).csv", "!*": "!b", "c\\[?\\]": "c[2]", "\\{d\\}\\ *": "{d} e" };
    for (const name of Object.values(cases)) box.write(`in/${name}`, "");

    for (const [glob, name] of Object.entries(cases))
      expect([...scan(box.path(`in/${glob}`)).files.keys()]).toEqual([box.path(`in/${name}`)]);
    expect([...scan(box.path("{in/a,b}*")).unseen.values()]).toEqual(["the glob has a slash between braces"]);
  }));

test("a watch never opens the store, not even through a link", () =>
  inSandbox((box) => {
    symlinkSync(box.write("state/harness.db", "x"), box.path("link"));
    const [[path, stats]] = scan(box.path("link")).files;

    expect(contentsOf(path, stats, box.path("state")).problem).toEndWith("is in Harness's own state folder");
  }));
