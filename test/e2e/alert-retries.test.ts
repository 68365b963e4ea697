import { expect } from "bun:test";
import { listen } from "../support/listener.ts";
import { alerts, end, notify, shell } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime, refuseToStore } from "../support/store.ts";
import { until } from "../support/wait.ts";

/** A receiver that refuses everything until `isUp` is set. `got` is what it took. */
function receiver(box) {
  const state = { isUp: false, got: [] };
  const listener = listen(box, ({ url, body }) => {
    if (!state.isUp) return new Response(`no_service at ${url} (${new URL(url).pathname})`, { status: 503 });
    state.got.push(JSON.parse(body));
    return new Response("ok");
  });
  return Object.assign(state, listener);
}

const undelivered = async (box) => (await box.json(["digest"])).undelivered_alerts;
const untilDelivered = (box) => until("no alert waits", async () => (await undelivered(box)).length === 0);
const endCooldowns = (box) => passTime(box, "15m");

scenario("an alert that meets a 429 is sent after its Retry-After, and by that route only", async (box) => {
  const { url, requests } = listen(box, () =>
    requests.length === 1 ? new Response("", { status: 429, headers: { "retry-after": "3" } }) : new Response("ok"),
  );
  box.config(notify(`url = "${url}"`) + shell("a", "false", "enabled = true") + shell("b", "false", "enabled = true"));

  await box.serve();
  await until("both have arrived", () => requests.length === 3 && alerts(box).length === 2);

  expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(3000);
  expect(requests.slice(1).map(({ body }) => JSON.parse(body))).toEqual(alerts(box));
});

scenario("with the receiver down and serve killed meanwhile, the alert arrives", async (box) => {
  const hook = receiver(box);
  box.config(`[notify]\nurl = "${hook.url}"\n${shell("job", "false")}`);
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await until("it has been tried again", () => hook.requests.length >= 2);

  await end(serve, "SIGKILL");
  hook.isUp = true;
  await box.serve();

  await untilDelivered(box);
  expect(hook.got).toMatchObject([{ event: "failed", run_id: 1 }]);
});

scenario(
  "an alert that waits is shown with its reason, has no duplicate, and starts its cooldown on arrival",
  async (box) => {
    const hook = receiver(box);
    box.config(notify(`url = "${hook.url}"`) + shell("job", "false"));
    await box.run(["run", "job"]);
    endCooldowns(box);
    await box.run(["run", "job"]);

    const error = "the notify url answered with status 503: no_service at *** (***)";
    expect(alerts(box)).toHaveLength(2);
    expect(await undelivered(box)).toMatchObject([{ route: "url", error, alert: { run_id: 1 } }]);
    for (const verb of ["digest", "doctor"])
      expect((await box.run([verb])).stdout).toContain(`1 alert not delivered yet: ${error}`);

    endCooldowns(box);
    hook.isUp = true;
    await box.serve();
    await untilDelivered(box);
    await box.run(["run", "job"]);
    expect(hook.got).toMatchObject([{ run_id: 1 }]);
  },
);

scenario("with no serve, a later run sends the alerts that wait, in order", async (box) => {
  const hook = receiver(box);
  box.config(`[notify]\nurl = "${hook.url}"\n${shell("job", "test -e mended")}`);
  await box.run(["run", "job"]);

  hook.isUp = true;
  box.write("mended", "");
  await box.run(["run", "job"]);

  expect(hook.got.map((alert) => alert.event)).toEqual(["failed", "recovered"]);
});

scenario("an alert that is always refused holds up no other, and is given up after a day", async (box) => {
  box.script("tell", '[ "$HARNESS_NAME" = b ] && cat >>~/alerts');
  box.config(`[notify]\ncommand = ["tell"]\n${shell("a", "false")}${shell("b", "false")}`);
  for (const name of ["a", "b"]) await box.run(["run", name]);
  expect(alerts(box)).toMatchObject([{ harness: "b" }]);

  const tries = async () => (await undelivered(box))[0].tries;
  while ((await tries()) < 10) {
    passTime(box, "5m");
    await box.run(["run", "b"]);
  }
  const triesInTheDay = await tries();
  passTime(box, "1d");
  const { stderr } = await box.run(["run", "b"]);

  expect(stderr).toContain("the failed alert was given up: the notify command ended with status 1");
  expect(await undelivered(box)).toMatchObject([{ tries: triesInTheDay + 1, retry_at: null }]);
});

for (const status of [404, 401, 403, 410]) {
  scenario(`a URL that answers ${status} is probed by one alert, and the mended URL gets them all`, async (box) => {
    const gone = listen(box, () => Response.json({ message: "Unknown Webhook", code: 10015 }, { status }));
    const mended = listen(box);
    const names = ["a", "b", "c"];
    const jobs = names.map((name) => shell(name, "false")).join("") + shell("fine", "true");
    const sendTo = ({ url }) => box.config(`[notify]\nformat = "discord"\nurl = "${url}"\n${jobs}`);
    const subjects = ({ requests }) => requests.map(({ body }) => /harness: (\w+)/.exec(body)[1]);
    const runAfter = (time) => {
      passTime(box, time);
      return box.run(["run", "fine"]);
    };
    sendTo(gone);

    for (const name of names) await box.run(["run", name]);
    await runAfter("3m");
    expect(subjects(gone)).toEqual(["a"]);
    await runAfter("2m");
    expect(subjects(gone)).toEqual(["a", "a"]);
    expect((await box.run(["digest"])).stdout).toMatch(new RegExp(`3 alerts not delivered yet: .*status ${status}`));

    sendTo(mended);
    await runAfter("5m");
    expect(subjects(mended)).toEqual(names);
  });
}

scenario("an alert whose text a firewall refuses holds up no other", async (box) => {
  const page = () => new Response("<h1>Blocked</h1>", { status: 403, headers: { "content-type": "text/html" } });
  const { url, requests } = listen(box, ({ body }) => (JSON.parse(body).harness === "a" ? page() : new Response("ok")));
  box.config(`[notify]\nurl = "${url}"\n${shell("a", "false")}${shell("b", "false")}`);

  for (const name of ["a", "b"]) await box.run(["run", name]);

  expect(JSON.parse(requests.at(-1).body).harness).toBe("b");
  expect(await undelivered(box)).toMatchObject([{ alert: { harness: "a" } }]);
});

scenario("a route that hangs holds up no other", async (box) => {
  const { url } = listen(box, () => new Promise(() => {}));
  const jobs = shell("a", "false", "enabled = true") + shell("b", "false", "enabled = true");
  box.config(notify(`url = "${url}"`, 'timeout = "1h"') + jobs);

  await box.serve();

  await until("the command has had both", () => alerts(box).length === 2);
  expect(await undelivered(box)).toEqual([]);
});

scenario("an alert about a store that cannot be written is tried again from memory", async (box) => {
  const hook = receiver(box);
  box.config(`[notify]\nurl = "${hook.url}"\n${shell("job", "true", 'schedule = "@every 1s"')}`);
  await box.serve();
  refuseToStore(box, "run");
  await until("it has been refused", () => hook.requests.length > 0);

  hook.isUp = true;

  expect(await until("it arrives", () => hook.got[0])).toMatchObject({ event: "failed", reason: "store" });
});
