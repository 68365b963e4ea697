import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { listen } from "../support/listener.ts";
import {
  alerts,
  atGate,
  claude,
  end,
  GATE,
  history,
  notify,
  prints,
  result,
  shell,
  untilAlert,
} from "../support/night.ts";
import { ROOT } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime, refuseToStore } from "../support/store.ts";
import { until } from "../support/wait.ts";

const WORDS = `"quoted" $(touch owned) \`touch owned\` <!channel> & \\ \x1b[31mred\x1b]0;title\x07`;
const events = (box) => alerts(box).map((alert) => alert.event);
const flaky = shell("job", 'exit "$STATUS"');
async function runWith(box, ...statuses) {
  for (const status of statuses) await box.run(["run", "job"], { env: { STATUS: String(status) } });
}

function failWithWords(box, notifyTable) {
  box.stub("claude", prints(result(WORDS)));
  box.config(notifyTable + claude("job", 'check = ["false"]'));
  return box.run(["run", "job"]);
}

scenario("an error result with exit 0 fails the run, keeps the agent's message and draws one alert", async (box) => {
  box.stub("claude", prints(result("the tool server is down", { is_error: true })));
  box.config(notify() + claude("job", "enabled = true"));

  const serve = await box.serve();
  const run = await box.untilRun("job");
  await end(serve);

  expect(run).toMatchObject({
    outcome: "failed",
    reason: "agent_error",
    message: "the tool server is down",
    exit_code: 0,
  });
  expect(alerts(box)).toMatchObject([{ event: "failed", harness: "job", run_id: 1, reason: "agent_error" }]);
  expect(serve.stdout).toContain("!! job failed (agent_error): the tool server is down → harness logs job --run 1");
});

scenario("a command and a URL get the same JSON, in which the agent's words stay text", async (box) => {
  const { url, requests } = listen(box);
  box.stub("tell", "");

  const { stdout, stderr } = await failWithWords(box, `[notify]\ncommand = ["tell"]\nurl = "${url}"\n`);

  const [{ stdin, env }] = box.calls("tell");
  const text = [
    "harness: job failed (check): check exited with status 1",
    'Last words: "quoted" $(touch owned) `touch owned` <!channel> & \\ red',
    "Next: harness logs job --run 1",
  ].join("\n");
  expect(JSON.parse(stdin)).toMatchObject({ event: "failed", answer: WORDS, text });
  expect(env).toMatchObject({ HARNESS_EVENT: "failed", HARNESS_NAME: "job", HARNESS_RUN_ID: "1", HARNESS_TEXT: text });
  expect(requests).toMatchObject([
    { method: "POST", headers: { "content-type": "application/json" }, body: stdin.trim() },
  ]);
  expect(stdout + stderr).not.toContain("\x1b");
});

scenario("the cooldown holds back a repeat, but not a recovery nor the failure after one", async (box) => {
  box.config(notify() + flaky);

  await runWith(box, 0, 1, 1, 0, 0, 1);

  expect(events(box)).toEqual(["failed", "recovered", "failed"]);
});

scenario("a harness that flaps goes quiet, and its recovery is told once the cooldown is over", async (box) => {
  box.config(notify() + flaky);

  await runWith(box, 1, 0, 1, 0, 1, 0);
  expect(events(box)).toEqual(["failed", "recovered", "failed"]);
  passTime(box, "15m");
  await runWith(box, 0, 0);

  expect(events(box)).toEqual(["failed", "recovered", "failed", "recovered"]);
});

scenario("only the chosen events are sent", async (box) => {
  box.config(notify('events = ["success"]') + flaky);

  await runWith(box, 0, 1, 0);

  expect(events(box)).toEqual(["success", "success"]);
});

scenario("a bad edit of the config is alerted", async (box) => {
  box.config(notify() + flaky);
  await box.serve();

  box.config(`${notify()}${flaky}retrys = 1\n`);

  expect(await untilAlert(box, "config_error")).toMatchObject({ harness: null, next: "harness validate" });
});

for (const [fault, command, respond, complaints] of [
  ["fails", '["false"]', () => new Response("", { status: 500 }), ["ended with status 1", "answered with status 500"]],
  ["hangs", '["sleep", "600"]', () => new Promise(() => {}), ["command took more than 2s", "url took more than 2s"]],
  ["is not there", '["nonesuch"]', () => Response.redirect("/moved"), ["nonesuch", "answered with status 302"]],
]) {
  scenario(`a notifier that ${fault} is logged without its URL, and changes no outcome`, async (box) => {
    const { url } = listen(box, respond);
    box.config(
      `[notify]\nevents = ["success"]\ntimeout = "2s"\ncommand = ${command}\nurl = "${url}"\n${shell("job", "true")}`,
    );

    const { code, stderr } = await box.run(["run", "job"]);

    expect(code).toBe(0);
    for (const complaint of complaints) expect(stderr).toContain(complaint);
    expect(stderr).not.toContain("private-path");
  });
}

scenario("a running serve sends the alert of a process that was killed while sending it", async (box) => {
  box.script("tell", `cd; if [ -e started ]; then cat >>alerts; else ${GATE}; fi`);
  box.config(`[notify]\ncommand = ["tell"]\n${shell("job", "false")}`);
  const serve = await box.serve();
  const run = box.start(["run", "job"]);
  const notifier = await atGate(box);

  await end(run, "SIGKILL");
  process.kill(notifier, "SIGKILL");

  await untilAlert(box, "failed");
  await end(serve);
  await end(await box.serve());
  expect(alerts(box)).toHaveLength(1);
});

scenario("a burst of alerts goes out one at a time", async (box) => {
  box.script("tell", "cd; echo begin >>log; sleep 0.1; echo end >>log");
  box.config(
    `[notify]\ncommand = ["tell"]\n${["a", "b", "c"].map((name) => shell(name, "false", "enabled = true")).join("")}`,
  );

  await box.serve();

  await until("all three are out", () => box.read("log").split("end").length === 4);
  expect(box.read("log")).toBe("begin\nend\n".repeat(3));
});

const SAID = "@everyone <!channel> & ``` [a](b) @channel (@here) cc:@ann ![](c)";
const TEXT = `harness: né failed (check): check exited with status 1\nLast words: ${SAID}\nNext: harness logs 'né' --run 1`;

for (const [format, query, expected] of [
  [
    "slack",
    "",
    {
      text: TEXT.replace(
        SAID,
        "@\u200beveryone &lt;!channel&gt; &amp; ``` [a]\u200b(b) @\u200bchannel (@\u200bhere) cc:@\u200bann ![]\u200b(c)",
      ),
      mrkdwn: false,
      unfurl_links: false,
      unfurl_media: false,
    },
  ],
  [
    "discord",
    "&wait=true",
    { content: `\`\`\`\n${TEXT.replace("```", "`\u200b`\u200b`")}\n\`\`\``, allowed_mentions: { parse: [] }, flags: 4 },
  ],
  [
    "telegram",
    "",
    {
      chat_id: "-100",
      text: TEXT,
      entities: [{ type: "pre", offset: 0, length: TEXT.length }],
      link_preview_options: { is_disabled: true },
    },
  ],
  ["ntfy", "", TEXT],
]) {
  scenario(`the ${format} format goes to the URL from env_file, with the agent's markup inert`, async (box) => {
    const { url, requests } = listen(box);
    box.write(".config/harness/notify.env", `HOOK=${url}\nCHAT=-100\n`, 0o600);
    box.stub("claude", prints(result(SAID)));
    const table = `[notify]\nformat = "${format}"\nenv_file = "notify.env"\nurl = "\${HOOK}?chat_id=\${CHAT}"\n`;
    box.config(table + claude('"né"', 'check = ["false"]'));

    await box.run(["run", "né"]);

    expect(requests).toMatchObject([{ method: "POST", url: `${url}?chat_id=-100${query}` }]);
    const [{ body, headers }] = requests;
    expect(format === "ntfy" ? body : JSON.parse(body)).toEqual(expected);
    if (format === "ntfy") expect(headers.title).toBe("=?UTF-8?B?bsOpOiBmYWlsZWQ=?=");
  });
}

scenario("an alert has the run's branch and cost, and the harness's workdir", async (box) => {
  const workdir = new Repository(box).path;
  box.stub("claude", `echo x >new\n${prints(result("done", { total_cost_usd: 0.25 }))}`);
  box.config(notify() + claude("job", `workdir = "${workdir}"`, "worktree = true", 'notify = ["success"]'));

  const { branch } = await box.json(["run", "job"]);

  expect(alerts(box)).toMatchObject([
    { event: "success", branch, workdir, cost_usd: 0.25, text: expect.stringContaining(`Branch: ${branch}`) },
  ]);
});

scenario("a harness's own events take the place of the table's, for a resident too", async (box) => {
  const resident = '[harness.chat]\nharness = "generic"\nargs = ["-c", "exit 2"]\nenabled = true\nrestart = "no"\n';
  box.config(
    `${notify('events = ["success"]')}${resident}notify = ["failed"]\n` +
      shell("quiet", "true", "enabled = true", 'notify = ["failed"]'),
  );

  const serve = await box.serve();
  await box.untilRun("quiet");
  await untilAlert(box, "failed");
  await end(serve);

  expect(alerts(box)).toMatchObject([{ event: "failed", harness: "chat", workdir: box.home }]);
});

scenario("a harness with no success since it was first seen is stale, once, until it succeeds", async (box) => {
  box.config(notify() + shell("job", "true", 'stale_after = "2d"'));
  const concerns = async () => (await box.json(["digest"])).attention.map(({ kind, message }) => [kind, message]);
  await end(await box.serve());
  expect(await concerns()).toEqual([]);

  passTime(box, "3d");
  expect(await concerns()).toEqual([["stale", "is stale: no success for 3d"]]);
  await end(await box.serve());
  passTime(box, "15m");
  await end(await box.serve());
  await box.run(["run", "job"]);

  expect(alerts(box)).toMatchObject([
    { event: "stale", summary: "job has had no success since it was first seen, 3d ago" },
    { event: "recovered" },
  ]);
  box.config(`[daemon]\nhistory = "1d"\n${box.read(box.configPath)}`);
  passTime(box, "36h");
  await box.serve();
  await until("the success is pruned", async () => (await history(box)).length === 0);
  expect(await concerns()).toEqual([]);
});

scenario("a running serve notices that a success has become too old", async (box) => {
  box.config(notify() + shell("job", "true", 'stale_after = "2s"'));
  await box.run(["run", "job"]);

  await box.serve();

  expect((await untilAlert(box, "stale")).summary).toMatch(/^job has had no success for \d+s$/);
});

scenario("the heartbeat is sent only while the store takes writes", async (box) => {
  const { url, requests } = listen(box);
  box.config(notify(`heartbeat_url = "${url}"`) + shell("job", "true"));
  await box.run(["run", "job"]);
  const mend = refuseToStore(box, "heartbeat");

  await box.serve();
  await untilAlert(box, "failed");
  expect(requests).toEqual([]);
  mend();

  await until("it beats", () => requests.length > 0);
  expect(requests).toMatchObject([{ method: "GET", url }]);
});

/** The guide's `[notify]` table that runs this program. */
const recipe = (program) =>
  readFileSync(`${ROOT}/docs/unattended.md`, "utf8")
    .split(/```(?:toml)?\n/)
    .find((block) => block.startsWith("[notify]") && block.includes(program));

scenario("the manual's recipes for a desktop notice pass the agent's words as one argument", async (box) => {
  for (const program of ["notify-send", "osascript"]) {
    box.stub(program, "");
    await failWithWords(box, `${recipe(program)}cooldown = 0\n`);
  }

  expect(box.calls("notify-send")[0].argv.at(-1)).toContain(
    "$(touch owned) `touch owned` &lt;!channel&gt; &amp; \\\\ red",
  );
  expect(box.calls("osascript")[0].argv.at(-1)).toContain('"quoted" $(touch owned) `touch owned` <!channel> & \\ red');
});
