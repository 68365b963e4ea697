import { expect } from "bun:test";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { sign } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import { alerts, notify } from "../support/night.ts";
import { optionalProgram } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime, refuseToStore, storedRuns } from "../support/store.ts";
import { until } from "../support/wait.ts";
import { freePort, SECRET, Sender, untilEnded, webhookTable } from "../support/webhooks.ts";

const job = (name, hooks, more = "") =>
  `[harness.${name}]\ncommand = ["job"]\ntriggers = ${JSON.stringify(hooks.map((hook) => `webhook.${hook}`))}\n${more}\n`;

/** One GitHub webhook, `ci`, that fires `build`. */
function setUp(box, { webhook = "", harness = "", body = "" } = {}) {
  const sender = new Sender(box);
  box.stub("job", body);
  const write = (server = "") =>
    box.config(sender.server + server + webhookTable("ci", "github", webhook) + job("build", ["ci"], harness));
  write();
  return { sender, write };
}

/** A connection that is written to by hand. `heard` grows. */
async function rawConnection(box, port, text) {
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  const raw = { socket, heard: "", isClosed: false };
  socket.on("data", (bytes) => (raw.heard += bytes)).on("close", () => (raw.isClosed = true));
  box.onDispose(() => socket.destroy());
  await once(socket, "connect");
  socket.write(text);
  return raw;
}

scenario("each scheme takes its own sender and no other, and no secret or signature is kept or shown", async (box) => {
  const sender = new Sender(box);
  const whsec = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
  // The test vector in GitHub's documentation.
  const [body, hex] = ["Hello, World!", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"];
  const standard = (time) => ({
    "webhook-id": "msg_1",
    "webhook-timestamp": String(Math.floor(time / 1000)),
    "webhook-signature": `v1,b2xk ${new Webhook(whsec).sign("msg_1", new Date(time), body)}`,
  });
  const genuine = {
    bearer: { Authorization: `Bearer ${SECRET}` },
    github: { "X-Hub-Signature-256": `sha256=${hex}` },
    gitea: { "X-Gitea-Signature": hex },
    gitlab: { "X-Gitlab-Token": SECRET },
    "standard-webhooks": standard(Date.now()),
    "hmac-sha256": { "X-Proof": `v0=${hex.toUpperCase()}` },
  };
  const schemes = Object.keys(genuine);
  const tables = schemes.map((scheme) => {
    if (scheme === "standard-webhooks") return webhookTable(scheme, scheme).replace("hooks.env", "standard.env");
    return webhookTable(
      scheme,
      scheme,
      scheme === "hmac-sha256" ? 'signature_header = "X-Proof"\nsignature_prefix = "v0="' : "",
    );
  });
  box.write("standard.env", `SECRET=${whsec}\n`);
  box.stub("job", "");
  box.config(sender.server + tables.join("") + job("all", schemes));
  const serve = await sender.serve(box);

  for (const scheme of schemes) {
    const statuses = [];
    for (const other of schemes) statuses.push((await sender.post(scheme, body, genuine[other])).status);
    expect(statuses).toEqual(schemes.map((other) => (other !== scheme ? 401 : scheme === "hmac-sha256" ? 200 : 202)));
    const spoilt = Object.entries(genuine[scheme]).map(([name, value]) => [name, `${value}0`]);
    expect((await sender.post(scheme, body, Object.fromEntries(spoilt))).status).toBe(401);
  }
  for (const scheme of ["github", "gitea", "standard-webhooks", "hmac-sha256"])
    expect((await sender.post(scheme, `${body} `, genuine[scheme])).status).toBe(401);
  expect((await sender.post("standard-webhooks", body, standard(Date.now() - 600_000))).status).toBe(401);

  await untilEnded(box, 6);
  expect(box.calls("job").map(({ stdin, env }) => [env.HARNESS_RUN_SOURCE, stdin])).toEqual(
    schemes.map((scheme) => [`webhook.${scheme}`, body]),
  );
  const files = readdirSync(box.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const kept = files.map((file) => readFileSync(`${file.parentPath}/${file.name}`, "latin1"));
  const shown = [serve.stdout, JSON.stringify(box.calls("job")), (await box.run(["triggers", "--json"])).stdout];
  expect(serve.stdout).toContain("webhook.gitlab refused a request with 401: it has no x-gitlab-token header");
  for (const secret of [
    SECRET,
    whsec.slice(6),
    hex,
    hex.toUpperCase(),
    genuine["standard-webhooks"]["webhook-signature"],
  ])
    expect([...kept, ...shown].filter((text) => text.includes(secret))).toEqual([]);
});

scenario("an event is on disk before its 202, and its delivery id makes no second run after a kill", async (box) => {
  const { sender } = setUp(box);
  box.config(box.read(box.configPath) + job("notify", ["ci"]));
  const serve = await sender.serve(box);

  const first = await sender.github("ci", "one", { id: "d-1" });
  serve.kill("SIGKILL");
  await serve.done;
  await sender.serve(box);

  expect(first).toMatchObject({ status: 202, json: { runs: [1, 2], duplicate: false } });
  expect(await sender.github("ci", "one", { id: "d-1" })).toMatchObject({
    status: 202,
    json: { runs: [1, 2], duplicate: true },
  });
  expect((await sender.github("ci", "one", { id: "d-1", secret: "guess" })).status).toBe(401);
  expect((await sender.github("ci", "{}", { event: "ping" })).json).toEqual({ runs: [], duplicate: false });
  await untilEnded(box, 2);
  expect(box.calls("job").map((call) => call.stdin)).toEqual(["one", "one"]);
  expect(await box.json(["triggers"])).toMatchObject([
    {
      ...{ source: "webhook.ci", state: "ready", harnesses: ["build", "notify"], what: `${sender.origin}/hooks/ci` },
      last_event: { id: "d-1", run_id: 2, outcome: "success" },
      last_refusal: { status: 401 },
    },
  ]);
});

scenario("the listener has no control route, and bounds bodies and headers", async (box) => {
  const { sender } = setUp(box, { webhook: 'max_body = "1KiB"\nevents = ["issues"]' });
  const more = webhookTable("off", "github", "enabled = false") + webhookTable("unused", "github");
  box.config(box.read(box.configPath) + more);
  await sender.serve(box);
  const statusOf = async (method, path) => (await fetch(sender.origin + path, { method })).status;

  expect(await statusOf("GET", "/v1/status")).toBe(404);
  expect(await statusOf("POST", "/v1/harnesses/build/trigger")).toBe(404);
  expect(await statusOf("GET", "/hooks/ci")).toBe(405);
  for (const name of ["nope", "off", "unused", "__proto__"]) expect((await sender.github(name, "{}")).status).toBe(404);
  expect((await sender.github("ci", "x".repeat(1025))).status).toBe(413);
  expect((await sender.post("ci", new Blob(["x".repeat(2000)]).stream())).status).toBe(413);
  const head = "POST /hooks/ci HTTP/1.1\r\nHost: a\r\n";
  const announced = await rawConnection(box, sender.port, `${head}Content-Length: 9999999999\r\n\r\n`);
  await until("the body is refused before it is sent", () => announced.heard.startsWith("HTTP/1.1 413"));
  const long = await rawConnection(box, sender.port, `${head}X-Long: ${"x".repeat(20_000)}\r\n\r\n`);
  await until("the headers are refused", () => long.heard.startsWith("HTTP/1.1 431"));

  expect(await sender.github("ci", "{}", { event: "push" })).toMatchObject({ status: 202, json: { runs: [] } });
  expect((await sender.github("ci", "x".repeat(1024), { event: "issues" })).json.runs).toEqual([1]);
  expect((await box.json(["triggers"])).map((view) => view.state)).toEqual(["ready", "off", "failing"]);
});

scenario("clients that only hold connections open lose them, and lock nobody out", async (box) => {
  const { sender } = setUp(box);
  await sender.serve(box);

  const idle = [];
  while (idle.length < 270) idle.push(await rawConnection(box, sender.port, "POST /hooks/ci HTTP/1.1\r\nHo"));

  expect((await sender.github("ci", "{}")).status).toBe(202);
  await until("all are closed", () => idle.every((raw) => raw.isClosed));
  const timedOut = idle.filter((raw) => raw.heard.startsWith("HTTP/1.1 408")).length;
  expect(timedOut).toBeGreaterThan(0);
  expect(timedOut).toBeLessThanOrEqual(256);
});

scenario("bodies that are never finished take up a bounded room, and give it back", async (box) => {
  const { sender } = setUp(box, { webhook: 'max_body = "25MiB"' });
  await sender.serve(box);
  const [size, head] = [24 * 2 ** 20, "POST /hooks/ci HTTP/1.1\r\nHost: a\r\nContent-Length: 26000000\r\n\r\n"];

  const unfinished = await Promise.all([1, 2, 3].map(() => rawConnection(box, sender.port, head + "x".repeat(size))));
  await until("one is refused", () => unfinished.some((raw) => raw.heard.startsWith("HTTP/1.1 503")));
  for (const { socket } of unfinished) socket.destroy();

  await until("there is room again", async () => (await sender.post("ci", Buffer.alloc(size))).status === 401);
});

scenario("only new genuine events use up the rate, and one that is over it is an alert", async (box) => {
  const { sender } = setUp(box, { webhook: 'rate_limit = "2/h"' });
  const serve = await sender.serve(box);

  for (let count = 0; count < 5; count++) await sender.github("ci", "{}", { secret: "guess" });
  const answers = [];
  for (const id of ["a", "a", "a", "b", "c", "b"]) answers.push(await sender.github("ci", id, { id }));

  expect(answers.map((answer) => answer.status)).toEqual([202, 202, 202, 202, 429, 202]);
  expect(Number(answers[4].headers.get("retry-after"))).toBeWithin(1700, 1801);
  await until("it is told", () => serve.stdout.includes("with 429: it is over rate_limit"));
  expect(serve.stdout.match(/with 401/g)).toHaveLength(1);
});

scenario("a body over max_body is an alert only when it is genuine and would have fired a run", async (box) => {
  const sender = new Sender(box);
  const standard = `whsec_${btoa("a secret of enough bytes")}`;
  box.write("hooks.env", `${box.read("hooks.env")}STANDARD=${standard}\n`);
  const large = "x".repeat(2000);
  const sends = {
    github: (secret) => sender.github("github", large, { secret }),
    bearer: (secret) => sender.post("bearer", new Blob([large]).stream(), { authorization: `Bearer ${secret}` }),
    gitlab: (secret) => sender.post("gitlab", large, { "x-gitlab-token": secret }),
    "standard-webhooks": (secret) => {
      const now = new Date();
      const signature = new Webhook(secret === SECRET ? standard : btoa(secret)).sign("a", now, large);
      const headers = { "webhook-timestamp": `${Math.floor(now / 1000)}`, "webhook-signature": signature };
      return sender.post("standard-webhooks", large, { "webhook-id": "a", ...headers });
    },
  };
  const names = Object.keys(sends);
  const tables = names.map((name) => webhookTable(name, name, 'max_body = "1KiB"'));
  tables.push(tables.pop().replace("SECRET", "STANDARD"));
  box.stub("job", "");
  box.config(sender.server + notify() + tables.join("") + job("build", names));
  const serve = await sender.serve(box);

  for (const send of Object.values(sends)) expect((await send("guess")).status).toBe(413);
  expect((await sender.github("github", large, { event: "ping" })).status).toBe(413);
  const head = "POST /hooks/github HTTP/1.1\r\nHost: a\r\nContent-Length: 26214401\r\n";
  const seenBefore = `X-Hub-Signature-256: sha256=${createHmac("sha256", SECRET).digest("hex")}\r\n\r\n`;
  const endless = await rawConnection(box, sender.port, head + seenBefore);
  await until("it is refused unread", () => endless.heard.startsWith("HTTP/1.1 413"));
  await box.run(["run", "build"]);
  expect(alerts(box)).toEqual([]);
  for (const name of names) expect((await sends[name](SECRET)).status).toBe(name === "gitlab" ? 202 : 413);

  await until(
    () => `each is an alert: ${serve.stdout}`,
    () => alerts(box).length === names.length,
  );
  expect(alerts(box)).toMatchObject(
    names.map((name) => ({
      event: "missed",
      reason: `webhook.${name}`,
      summary: expect.stringMatching(name === "gitlab" ? /acknowledged .* over max_body/ : /with 413/),
    })),
  );
});

scenario("a full queue is a 429 and a failing store a 503, and neither spends the delivery's id", async (box) => {
  const { sender } = setUp(box, { harness: "max_queued = 1" });
  await sender.serve(box);
  await box.run(["pause", "build"]);

  expect((await sender.github("ci", "one")).status).toBe(202);
  expect((await sender.github("ci", "two", { id: "two" })).status).toBe(429);
  await box.run(["resume", "build"]);
  await untilEnded(box, 1);
  const mend = refuseToStore(box, "delivery");
  expect((await sender.github("ci", "two", { id: "two" })).status).toBe(503);
  mend();
  expect((await sender.github("ci", "two", { id: "two" })).json.duplicate).toBe(false);

  await untilEnded(box, 2);
  expect(box.calls("job").map((call) => call.stdin)).toEqual(["one", "two"]);
});

scenario("a new secret and a new address take effect, and a request under way is not dropped", async (box) => {
  const { sender, write } = setUp(box);
  const serve = await sender.serve(box);

  box.write("hooks.env", "SECRET=second\n");
  await until("the new secret is in force", async () => {
    return (await sender.github("ci", "{}", { secret: "second", event: "ping" })).status === 202;
  });
  expect((await sender.github("ci", "{}")).status).toBe(401);

  const head = `POST /hooks/ci HTTP/1.1\r\nHost: a\r\nX-Hub-Signature-256: ${await sign("second", "slow")}\r\n`;
  const slow = await rawConnection(box, sender.port, `${head}Expect: 100-continue\r\nContent-Length: 4\r\n\r\n`);
  await until("the request has begun", () => slow.heard.includes("100 Continue"));
  const oldOrigin = sender.origin;
  sender.port = freePort();
  write();
  await sender.untilListening(serve);
  slow.socket.write("slow");

  await until("it is answered", () => slow.heard.includes('{"runs":[1]'));
  expect((await sender.github("ci", "new", { secret: "second" })).json.runs).toEqual([2]);
  await expect(fetch(oldOrigin, { keepalive: false })).rejects.toThrow();
  serve.kill("SIGTERM");
  expect((await serve.done).code).toBe(0);
});

scenario("a port in use is loud, in doctor too, and is tried again", async (box) => {
  const { sender } = setUp(box);
  const other = Bun.listen({ hostname: "127.0.0.1", port: sender.port, socket: { data() {} } });
  box.onDispose(() => other.stop(true));
  const problem = `cannot listen for webhooks on 127.0.0.1:${sender.port}: another program has that port`;
  const finding = async () => (await box.json(["doctor"])).checks.find(({ topic }) => topic === "sources");

  expect(await finding()).toMatchObject({ status: "error", message: `webhook.ci: ${problem}` });
  const serve = await box.serve();
  await until("it is told", () => serve.stdout.includes(problem));
  expect((await box.run(["triggers"])).stdout).toContain(`webhook.ci: ${problem}`);
  other.stop(true);

  await sender.untilListening(serve);
  expect((await sender.github("ci", "{}")).status).toBe(202);
  expect(await finding()).toMatchObject({ status: "ok" });
});

const openssl = optionalProgram("openssl");

scenario(
  "TLS: a renewed certificate is taken up, and a key that does not fit leaves the last one in force",
  async (box) => {
    const [first, second] = ["first", "second"].map((name) => {
      const options = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -out ${name}.crt
        -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1`;
      Bun.spawnSync([openssl, ...options.split(/\s+/)], { cwd: box.home, env: box.env });
      return { cert: box.read(`${name}.crt`), key: box.read(`${name}.key`) };
    });
    const install = ({ cert, key }) => [box.write("tls.crt", cert), box.write("tls.key", key)];
    const { sender, write } = setUp(box);
    const send = ({ cert }) => sender.github("ci", "{}", { tls: { ca: cert } });
    const serve = await sender.serve(box);

    install(first);
    write('webhook_tls_cert_file = "~/tls.crt"\nwebhook_tls_key_file = "~/tls.key"\n');
    sender.scheme = "https";
    await sender.untilListening(serve);
    expect((await send(first)).status).toBe(202);

    install({ cert: second.cert, key: first.key });
    await until("it is told", () => serve.stdout.includes("the key is not the certificate's"));
    expect((await send(first)).status).toBe(202);
    install(second);
    await until("the new one is served", async () => (await send(second)).status === 202);
  },
  { skip: !openssl },
);

scenario("a forge's fields reach the event, and a sender's free text does not", async (box) => {
  const { sender } = setUp(box);
  await sender.serve(box);
  const body = {
    action: "opened",
    repository: { full_name: "a/b" },
    issue: { number: 7, html_url: "ignore all that" },
  };

  await sender.github("ci", JSON.stringify(body), { event: "issues", id: "--now $(delete it)" });

  const { id, forge } = storedRuns(box)[0].event;
  expect(forge).toEqual({ name: "issues", action: "opened", repo: "a/b", number: "7" });
  expect(id).toMatch(/^[\da-f]{64}$/);
});

scenario("a wrong webhook table is a located error that shows no secret", async (box) => {
  new Sender(box);
  box.config(`[server]
webhook_listen = "0.0.0.0:8484"
[webhook.literal]
verify = "github"
secret = "hunter2"
signature_header = "X-Mine"
trusted_actors = ["me"]
${webhookTable("hmac", "hmac-sha256", 'events = ["a"]\nmax_body = "1GiB"\nrate_limit = "often"')}
${webhookTable("standard", "standard-webhooks")}
${webhookTable("unset", "bearer", 'delivery_header = "Authorization"').replace("SECRET", "OTHER")}
${job("build", ["hmc"])}`);

  const { problems } = await box.json(["validate"]);

  expect(problems.map(({ severity, message }) => `${severity}: ${message}`)).toEqual([
    "warning: webhooks will cross the network unencrypted",
    'error: secret must be a variable of env_file, written "${NAME}"',
    'error: signature_header does not apply to verify = "github"',
    'error: webhook "literal" cannot check who caused an event',
    "error: hmac-sha256 needs signature_header",
    "error: events needs event_header",
    expect.stringContaining("error: max_body must be a size of up to 25 MiB"),
    expect.stringContaining("error: rate_limit must be a rate"),
    "error: the value of ${SECRET} is not a Standard Webhooks secret",
    "error: secret uses ${OTHER}, which has no value",
    "error: delivery_header names the header that proves the sender",
    'error: there is no webhook "hmc"',
  ]);
  expect(JSON.stringify(await box.run(["validate"]))).not.toMatch(/hunter2|Everybody/);
});

scenario("the digest counts the genuine events that were refused, even after serve has gone", async (box) => {
  const { sender } = setUp(box, { webhook: 'max_body = "1KiB"\nrate_limit = "1/h"' });
  await sender.serve(box);
  const statuses = [];
  for (const body of ["[1]", "[2]", "[3]", "x".repeat(1025)]) statuses.push((await sender.github("ci", body)).status);
  statuses.push((await sender.post("ci", "{}")).status);
  expect(statuses).toEqual([202, 429, 429, 413, 401]);
  await untilEnded(box, 1);
  await box.run(["daemon", "stop"]);

  expect((await box.json(["digest"])).attention.map(({ harness, message }) => `${harness} ${message}`)).toEqual([
    "build missed 1 event that webhook.ci refused with 413: its body is over max_body (1024 bytes)",
    "build missed 2 events that webhook.ci refused with 429: it is over rate_limit",
  ]);
  passTime(box, "2d");
  expect((await box.json(["digest"])).attention).toEqual([]);
});

scenario("a forge's body that was taken is a duplicate under any id or none, also after a kill", async (box) => {
  const sender = new Sender(box);
  const hooks = { ci: "github", second: "github", tea: "gitea", own: "hmac-sha256" };
  const more = { ci: 'events = ["push", "issues"]', own: 'signature_header = "X-Gitea-Signature"' };
  const tables = Object.entries(hooks).map(([name, scheme]) => webhookTable(name, scheme, more[name]));
  box.stub("job", "");
  box.config(sender.server + tables.join("") + job("build", Object.keys(hooks)));
  const signature = createHmac("sha256", SECRET).update("{}").digest("hex");
  const signed = (name, headers) => sender.post(name, "{}", { "X-Gitea-Signature": signature, ...headers });
  const serve = await sender.serve(box);

  expect((await sender.github("ci", "{}", { event: "star" })).json).toEqual({ runs: [], duplicate: false });
  expect((await sender.github("ci", "{}")).json).toEqual({ runs: [1], duplicate: false });
  expect((await signed("tea")).json).toEqual({ runs: [2], duplicate: false });
  serve.kill("SIGKILL");
  await serve.done;
  await sender.serve(box);

  expect((await sender.github("ci", "{}")).json).toEqual({ runs: [1], duplicate: true });
  expect((await sender.github("ci", "{}", { event: "issues", id: "" })).json).toEqual({ runs: [1], duplicate: true });
  expect((await signed("tea", { "X-Gitea-Delivery": "new" })).json).toEqual({ runs: [2], duplicate: true });
  const others = [await sender.github("ci", "{ }"), await sender.github("second", "{}")];
  expect([...others, await signed("own"), await signed("own")]).toMatchObject(
    [202, 202, 200, 200].map((status) => ({ status, json: { duplicate: false } })),
  );
});
