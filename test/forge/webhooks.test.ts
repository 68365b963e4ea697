import { beforeAll, expect } from "bun:test";
import { symlinkSync } from "node:fs";
import { required } from "../agents/support/prerequisites.ts";
import { scenario } from "../support/sandbox.ts";
import { storedRuns } from "../support/store.ts";
import { harnesses } from "../support/toml.ts";
import { until } from "../support/wait.ts";
import { SECRET, Sender, untilEnded, webhookTable } from "../support/webhooks.ts";
import { useGitea } from "./support/gitea.ts";

const gitea = useGitea();
beforeAll(() => gitea.addUser("reviewer"));

const FIELDS = ["name", "repo", "url"].map((field) => `{{event.${field}}}`);

/** Serves a webhook that fires `job`, and returns a new repository that sends it the events in `sent`. */
async function connect(box, contentType, sent, { events, secret = SECRET, ...harness } = {}) {
  const sender = new Sender(box);
  box.stub("job", "");
  symlinkSync(required("jq"), box.path("bin/jq"));
  const job = { harness: "command", argv: ["job", ...FIELDS], triggers: ["webhook.ci"], ...harness };
  const webhook = webhookTable("ci", "gitea", events ? `events = ${JSON.stringify(events)}` : "");
  box.config(sender.server + webhook + harnesses({ job }));
  await sender.serve(box);

  const repository = await gitea.addRepository();
  const config = { url: `${sender.origin}/hooks/ci`, content_type: contentType, secret };
  await repository.api("POST", "/hooks", { type: "gitea", active: true, events: sent, config });
  return repository;
}

const commit = (repository, file, fields) =>
  repository.api("POST", `/contents/${file}`, { content: btoa(file), ...fields });

async function openPullRequest(repository) {
  await commit(repository, "a", { new_branch: "topic" });
  return repository.api("POST", "/pulls", { head: "topic", base: "main", title: "A change" });
}

const sourceOf = async (box) => (await box.json(["triggers"]))[0];

for (const type of ["json", "form"]) {
  scenario(`${type}: a jq precondition and the command get an issue's JSON, with its text whole`, async (box) => {
    const precondition = ["jq", "-e", '.issue.title == "wanted"'];
    const repository = await connect(box, type, ["issues"], { precondition });
    const body = 'a+b & c=d 100% %41 "é🔑" <b>\r\npayload=x';

    for (const title of ["unwanted", "wanted"]) await repository.api("POST", "/issues", { title, body });

    await untilEnded(box, 2);
    const outcomes = storedRuns(box).map(({ event, outcome }) => `${event.forge.number} ${outcome}`);
    expect(outcomes.sort()).toEqual(["1 skipped", "2 success"]);
    const [{ argv, stdin }] = box.calls("job");
    expect(argv).toEqual(["issues", repository.name, `${repository.url}/issues/2`]);
    expect(JSON.parse(stdin)).toMatchObject({ action: "opened", issue: { body } });
  });

  scenario(`${type}: pull_request_review takes each kind of review, and triggers shows the rest`, async (box) => {
    const sent = ["pull_request", "pull_request_review", "pull_request_comment"];
    const repository = await connect(box, type, sent, { events: ["pull_request_review"] });
    const pull = await openPullRequest(repository);

    await repository.api("POST", "/issues/1/comments", { body: "Not a review" });
    for (const event of ["COMMENT", "REQUEST_CHANGES", "APPROVED"])
      await repository.api("POST", "/pulls/1/reviews", { event, body: "A review" }, "reviewer");

    await untilEnded(box, 3);
    await until("the others are filtered out", async () => (await sourceOf(box)).filtered.length === 2);
    expect((await box.run(["triggers"])).stdout).toMatch(/webhook.ci filtered out.*issue_comment \(1\)/);
    expect(
      box
        .calls("job")
        .map(({ argv }) => argv)
        .sort(),
    ).toEqual(
      ["approved", "comment", "rejected"].map((kind) => [`pull_request_${kind}`, repository.name, pull.html_url]),
    );
  });

  scenario(`${type}: events takes the finer names, and a plain comment is not a review`, async (box) => {
    const events = ["pull_request_sync", "pull_request_review_approved", "pull_request_comment"];
    const repository = await connect(box, type, ["pull_request", "pull_request_review"], { events });
    await openPullRequest(repository);

    await repository.api("POST", "/issues/1/comments", { body: "Not a review" });
    await repository.api("POST", "/pulls/1/reviews", { event: "APPROVED" }, "reviewer");
    await commit(repository, "b", { branch: "topic" });

    const fired = () => new Set(storedRuns(box).map(({ event: { forge } }) => `${forge.name} ${forge.action}`));
    await until("both have fired", () => fired().size >= 2);
    await until("the comment is filtered out", async () =>
      (await sourceOf(box)).filtered.some(({ name }) => name === "issue_comment"),
    );
    expect([...fired()].sort()).toEqual(["pull_request synchronized", "pull_request_approved reviewed"]);
  });

  scenario(`${type}: a push of over 1 MiB runs, with its commit`, async (box) => {
    const repository = await connect(box, type, ["push"]);

    // The payload has the message twice.
    const { sha } = (await commit(repository, "a", { message: `Large\n\n${"é word ".repeat(90_000)}` })).commit;

    await until("it has run", () => storedRuns(box).some(({ event, ended_at }) => event.forge.sha === sha && ended_at));
    const { argv, stdin } = box.calls("job").find((call) => JSON.parse(call.stdin).after === sha);
    expect(argv).toEqual(["push", repository.name, repository.url]);
    expect(stdin.length).toBeGreaterThan(2 ** 20);
  });

  scenario(`${type}: a hook with another secret is refused`, async (box) => {
    const repository = await connect(box, type, ["issues"], { secret: "guess" });

    await repository.api("POST", "/issues", { title: "wanted" });

    const refusal = await until("it is refused", async () => (await sourceOf(box)).last_refusal);
    expect(refusal).toMatchObject({ status: 401, reason: "its x-gitea-signature header does not match the secret" });
    expect(storedRuns(box)).toEqual([]);
  });
}
