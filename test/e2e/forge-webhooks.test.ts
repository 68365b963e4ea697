/** GitHub and GitLab, played from their documentation. The real Gitea is in test/forge. */
import { expect } from "bun:test";
import { Webhook } from "standardwebhooks";
import { alerts, notify } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { refuseToStore, storedRuns } from "../support/store.ts";
import { harnesses } from "../support/toml.ts";
import { until } from "../support/wait.ts";
import { SECRET, Sender, untilEnded, webhookTable } from "../support/webhooks.ts";

const WHSEC = `whsec_${btoa("a signing token of enough bytes.")}`;

/** Serves one webhook, `ci`, that fires `build`. */
async function serve(box, verify, { webhook = "", harness = {}, secret = SECRET } = {}) {
  const sender = new Sender(box);
  box.write("hooks.env", `SECRET="${secret}"\n`, 0o600);
  box.stub("job", "");
  const build = { harness: "command", argv: ["job"], triggers: ["webhook.ci"], ...harness };
  box.config(sender.server + notify() + webhookTable("ci", verify, webhook) + harnesses({ build }));
  await sender.serve(box);
  return sender;
}

const mergeRequest = (iid, more = {}) =>
  JSON.stringify({
    object_kind: "merge_request",
    project: { path_with_namespace: "a/b" },
    object_attributes: { iid, action: "open" },
    ...more,
  });

function gitlab(sender, iid, { body = mergeRequest(iid), event = "Merge Request Hook", token = SECRET } = {}) {
  return sender.post("ci", body, { "x-gitlab-token": token, "x-gitlab-event": event, "idempotency-key": `key-${iid}` });
}

const missed = async (box) => (await box.json(["digest"])).attention.filter(({ kind }) => kind === "refused");

scenario("every step gets the JSON of GitHub's form, however it is encoded", async (box) => {
  box.stub("gate", "");
  const sender = await serve(box, "github", { harness: { precondition: ["gate"] } });
  const [one, two, three] = [1, 2, 3].map((n) => JSON.stringify({ n, title: "a+b & c=d 100% é🔑 payload=x" }));

  for (const body of [`${new URLSearchParams({ payload: one })}`, `payload=${encodeURIComponent(two)}`, three])
    expect((await sender.github("ci", body)).status).toBe(202);

  await untilEnded(box, 3);
  for (const step of ["gate", "job"]) expect(box.calls(step).map((call) => call.stdin)).toEqual([one, two, three]);
});

scenario("the form of a sender that is no forge stays as it was sent", async (box) => {
  const sender = await serve(box, "bearer");

  await sender.post("ci", "payload=a+b&more=c", { authorization: `Bearer ${SECRET}` });

  await untilEnded(box, 1);
  expect(box.calls("job")[0].stdin).toBe("payload=a+b&more=c");
});

scenario("an event with no usable page of its own has the repository's", async (box) => {
  const sender = await serve(box, "github", { harness: { argv: ["job", "{{event.url}}"] } });
  const home = "https://github.com/a/b";
  const events = {
    check_suite: { url: "https://api.github.com/repos/a/b/check-suites/1" },
    check_run: { html_url: `${home}/runs/4?check_suite_focus=true` },
    workflow_job: { html_url: null },
    workflow_run: { html_url: `${home}/actions/runs/1` },
  };

  for (const [event, build] of Object.entries(events))
    await sender.github("ci", JSON.stringify({ [event]: build, repository: { html_url: home } }), { event });

  await untilEnded(box, 4);
  expect(box.calls("job").map(({ argv }) => argv[0])).toEqual([home, home, home, `${home}/actions/runs/1`]);
});

scenario("triggers shows what events filtered out, of genuine senders only and within bounds", async (box) => {
  const sender = await serve(box, "github", { webhook: 'events = ["issues"]' });

  for (let count = 0; count < 25; count++) await sender.github("ci", "{}", { event: `${"x".repeat(500)}${count}` });
  for (const event of ["push", "ping", "push"]) await sender.github("ci", "{}", { event });
  await sender.github("ci", "{}", { event: "forged", secret: "guess" });

  const [{ filtered }] = await box.json(["triggers"]);
  expect(filtered).toHaveLength(20);
  expect(filtered[2].name.length).toBeLessThanOrEqual(80);
  expect((await box.run(["triggers"])).stdout).toMatch(/webhook.ci filtered out.*: push \(2\), ping \(1\)/);
});

scenario("GitLab may sign with a signing token, beside a secret token or not", async (box) => {
  const sender = await serve(box, "gitlab", { secret: WHSEC });
  async function signed(id, { key = WHSEC, time = new Date(), spoil = "", ...headers } = {}) {
    const body = mergeRequest(id);
    const proof = {
      "webhook-id": `id-${id}`,
      "webhook-timestamp": `${Math.floor(time / 1000)}`,
      "webhook-signature": new Webhook(key).sign(`id-${id}`, time, body),
    };
    const { status, json } = await sender.post("ci", body + spoil, { ...proof, ...headers });
    return json.runs ?? status;
  }

  expect(await signed(1, { "x-gitlab-event": "Merge Request Hook" })).toEqual([1]);
  expect(await signed(1, { "idempotency-key": "an id that is not signed" })).toEqual([1]);
  expect(await signed(2, { "x-gitlab-token": "another" })).toEqual([2]);
  expect((await gitlab(sender, 3, { token: WHSEC })).json.runs).toEqual([3]);
  expect(await signed(4, { key: btoa("guess") })).toBe(401);
  expect(await signed(4, { spoil: " " })).toBe(401);
  expect(await signed(4, { time: new Date(Date.now() - 600_000) })).toBe(401);
  expect(storedRuns(box)[0].event.forge).toMatchObject({ name: "Merge Request Hook", number: "1" });
});

for (const [verify, status, send] of [
  ["github", 202, (sender, body) => sender.github("ci", body)],
  ["gitlab", 202, (sender, body) => gitlab(sender, 1, { body })],
  ["bearer", 413, (sender, body) => sender.post("ci", body, { authorization: `Bearer ${SECRET}` })],
]) {
  scenario(`by default, a push of 1.4 MB from ${verify} gets a ${status}`, async (box) => {
    const sender = await serve(box, verify);
    const body = JSON.stringify({ commits: "x".repeat(1_400_000) });

    expect((await send(sender, body)).status).toBe(status);

    await untilEnded(box, status === 202 ? 1 : 0);
    expect(box.calls("job").map(({ stdin }) => stdin.length)).toEqual(status === 202 ? [body.length] : []);
  });
}

scenario("GitLab gets a 202 over the rate, the user an alert, and the digest names each event", async (box) => {
  const sender = await serve(box, "gitlab", { webhook: 'rate_limit = "1/h"' });
  const numbers = Array.from({ length: 12 }, (_, index) => index + 2);
  const title = (iid) => `Merge Request Hook open a/b #${iid} (key-${iid})`;
  await gitlab(sender, 1);

  for (const iid of numbers)
    expect(await gitlab(sender, iid)).toMatchObject({ status: 202, json: { runs: [], error: expect.any(String) } });
  expect((await gitlab(sender, 99, { token: "guess" })).status).toBe(401);

  expect(await until("the user is told", () => alerts(box)[0])).toMatchObject({
    event: "missed",
    summary: `webhook.ci acknowledged ${title(2)}, and did not run it: it is over rate_limit`,
    next: "harness digest",
  });
  await box.run(["daemon", "stop"]);
  const message = "missed 12 events that webhook.ci acknowledged and did not run: it is over rate_limit";
  expect(await missed(box)).toMatchObject([{ harness: "build", message, events: numbers.map(title) }]);
  expect((await box.run(["digest"])).stdout).toContain(`${title(11)}\n    and 2 more, which --json names`);
});

for (const [reason, keys, body] of [
  ["max_queued", { harness: { max_queued: 1 } }],
  ["max_body", { webhook: 'max_body = "1KiB"' }, mergeRequest(2, { text: "x".repeat(2000) })],
  ["no harness has triggers", { harness: { triggers: [] } }],
]) {
  scenario(`GitLab gets a 202, and the user is told, for: ${reason}`, async (box) => {
    const sender = await serve(box, "gitlab", keys);
    await box.run(["pause", "build"]);
    await gitlab(sender, 1);

    expect(await gitlab(sender, 2, { body })).toMatchObject({ status: 202, json: { runs: [] } });

    expect((await until("the user is told", () => alerts(box)[0])).summary).toContain(reason);
    const [{ message, events }] = await missed(box);
    expect([message, events.at(-1)]).toEqual([expect.stringContaining(reason), expect.stringContaining("(key-2)")]);
  });
}

scenario("a large event that is not wanted is no failure to GitLab, and no alert", async (box) => {
  const sender = await serve(box, "gitlab", { webhook: 'max_body = "1KiB"\nevents = ["Issue Hook"]' });

  expect((await gitlab(sender, 1, { body: "x".repeat(2000), event: "Push Hook" })).status).toBe(202);

  expect(await box.json(["triggers"])).toMatchObject([{ filtered: [{ name: "Push Hook", count: 1 }] }]);
  expect([await missed(box), alerts(box)]).toEqual([[], []]);
});

scenario("GitLab gets a 202 only once the loss is on disk, and may resend the event", async (box) => {
  const sender = await serve(box, "gitlab");
  const mend = refuseToStore(box, "delivery");
  const mendRefusals = refuseToStore(box, "refusal");

  expect((await gitlab(sender, 1)).status).toBe(503);
  mendRefusals();
  expect(await gitlab(sender, 1)).toMatchObject({ status: 202, json: { runs: [] } });
  expect(await missed(box)).toMatchObject([{ events: [expect.stringContaining("#1")] }]);
  mend();

  expect((await gitlab(sender, 1)).json).toEqual({ runs: [expect.any(Number)], duplicate: false });
});
