/** The Go project's config dialect, and that docs/reference/migrating.md lists all of it. */
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { alertOf } from "../../src/alerts/alert.ts";
import { deliver } from "../../src/alerts/deliver.ts";
import { FOREIGN_EVENTS } from "../../src/config/foreign-keys.ts";
import { FOREIGN_KEYS } from "../../src/config/keys.ts";
import { loader, oneShot, script } from "../support/config.ts";
import { ROOT } from "../support/programs.ts";
import { harnesses, job } from "../support/toml.ts";

const { box, loadClean, expectOnly } = loader();
const argv = (words, keys) => harnesses({ job: { harness: "command", argv: words, ...keys } });
const notify = (...events) => `[notify]\ncommand = ["tool"]\nevents = ${JSON.stringify(events)}\n`;
const WEBHOOK = `[server]\nwebhook_listen = "127.0.0.1:8484"
[webhook.ci]\nverify = "github"\nsecret = "\${S}"\nenv_file = "hook.env"\n`;
box.write("hook.env", "S=hunter2");
box.write("go.md", "{{run.date}}");
box.write("mcp.json", '{ "mcpServers": {} }');

describe("what works", () => {
  const HOURS = "TZ=Europe/Paris Mon-Fri 09:00-13:00; Sat,Sun 22:00-02:00";
  test.each([
    ["argv alone", argv(["tool", "{{harness.name}}{{run.id?}}"]), { mode: "resident", argv: ["tool", "job"] }],
    [
      "argv with a prompt",
      argv(["tool", "{{prompt}}", "{model}"], { prompt: "go" }),
      { agent: { template: ["tool", "{{prompt}}", "{model}"], hasPlaceholders: true } },
    ],
    ["argv with a schedule", argv(["tool"], { schedule: "@daily" }), { mode: "oneshot" }],
    ["argv with a trigger", WEBHOOK + argv(["tool"], { triggers: ["webhook.ci"] }), { mode: "oneshot" }],
    ["prompt_template", job({ prompt_template: "go" }), { prompt: { kind: "inline", isTemplate: true } }],
    ["prompt_template_file", job({ prompt_template_file: "go.md" }), { prompt: { kind: "file", isTemplate: true } }],
    ["prompt_delivery", script({ prompt: "go", prompt_delivery: "file" }), { agent: { delivery: "file" } }],
    [
      "allowed_tools",
      oneShot({ allowed_tools: ["Bash(git log:*)"] }),
      { agent: { allowedTools: ["Bash(git log:*)"] } },
    ],
    ["mcp_config", oneShot({ mcp_config: "mcp.json" }), { agent: { mcpConfig: box.path("mcp.json") } }],
    ["triggers", WEBHOOK + script({ triggers: ["webhook.ci"], schedule: "@daily" }), { webhooks: ["ci"] }],
    ["operating_hours", script({ operating_hours: HOURS, schedule: "@hourly" }), { operatingHours: HOURS }],
    [
      "the limits",
      oneShot({ max_runs_per_day: 2, max_tokens: 9, quota_group: "g", quota_backoff: "1s", quota_backoff_max: "2s" }),
      { maxRunsPerDay: 2, maxTokens: 9, quotaGroup: "g", quotaBackoffMs: 1000, quotaBackoffMaxMs: 2000 },
    ],
  ])("%s", (_, toml, expected) => expect(loadClean(toml).harnesses).toMatchObject([expected]));

  test.each(["prompt", "prompt_file", "prompt_template_file"])("prompt_template excludes %s", (key) => {
    expectOnly("error", job({ prompt_template: "go", [key]: "go.md" }), "are both set");
  });

  test("the cache's prices", () => {
    const keys = "input_per_mtok = 1\noutput_per_mtok = 2\ncache_read_per_mtok = 3\ncache_write_per_mtok = 4";
    const { prices } = loadClean(`[budget.prices.m]\n${keys}`).settings;
    expect(prices.get("m")).toMatchObject({ cacheReadPerMtok: 3, cacheWritePerMtok: 4 });
  });

  test("its names for events", () => {
    expect(loadClean(notify("run_failed", "parked", "failed")).settings.notify.events).toEqual(["failed", "held"]);
  });

  test("a notify command gets its variables, and message in the JSON", async () => {
    const names = ["EVENT", "HARNESS", "HOST", "STATE", "MESSAGE"].map((name) => `$HARNESS_NOTIFY_${name}`);
    const command = ["/bin/sh", "-c", `printf %s "${names.join("|")}" >seen; cat >json`];
    const { settings } = loadClean(`[notify]\ncommand = ${JSON.stringify(command)}`);
    const alert = alertOf("failed", { harness: "job", reason: "check", summary: "job failed", next: "look" }, 0);

    expect(await deliver(alert, "command", settings.notify)).toBeUndefined();

    expect(box.read("seen")).toBe(`failed|job|${hostname()}|check|${alert.text}`);
    expect(JSON.parse(box.read("json"))).toEqual({ ...alert, message: alert.text });
  });
});

describe("one warning", () => {
  const each = (names, tomlOf) => names.split(" ").map((name) => [name, tomlOf(name)]);
  const inTable = (table) => (key) => `${script()}[${table}]\n${key} = "x"`;
  test.each([
    ...each(
      "hours_shutdown hours_shutdown_timeout stall_timeout stall_action transcripts export_telemetry skill_paths use_default_skill_paths workdir_retain untrusted_inline",
      (key) => oneShot({ [key]: "x" }),
    ),
    ["daily_cost_usd", job({ daily_cost_usd: 5 })],
    ...each("socket log_level log_file scrollback_bytes compress_logs memory_limit pprof_addr", inTable("daemon")),
    ...each("day_starts", inTable("budget")),
    ["group", inTable("budget.group.a")("daily_cost_usd")],
    ...each("flapping loop_stopped session_rotated intent_lost", (event) => script() + notify("failed", event)),
    ...each("telemetry mergetrain ledger model_api", (table) => inTable(table)("key")),
    ...each("channel adapter skill_repo stable", (table) => `${inTable(`${table}.a`)("key")}\n[${table}.b]`),
    ['"channel.a" will not fire', argv(["tool"], { triggers: ["channel.a"] })],
  ])("%s", (words, toml) => expect(expectOnly("warning", toml, words).harnesses).toMatchObject([{ error: null }]));
});

describe("an error for that harness, which names what to use", () => {
  test.each([
    ["extends", oneShot({ source: "a/b" })],
    ["Use model", oneShot({ model_pin: { model: "m" } })],
    ['"command"', oneShot({ harness: "omp" })],
    ["precondition", oneShot({ pre_run: ["tool"] })],
    ["on_success", oneShot({ post_run: ["tool"] })],
    ["context, or filter with precondition", job({ prompt_template: "{{untrusted event.title}}" })],
    ["context, or filter with precondition", job({ prompt_template: "{{event.actor}}" })],
    ["context, or filter with precondition", argv(["tool", "{{event.meta.ref?}}"], { schedule: "@daily" })],
    ["worktree", oneShot({ workdir: "/tmp/{{run.id}}" })],
  ])("%s", (words, toml) => {
    const config = expectOnly("error", toml + harnesses({ sound: { command: ["tool"] } }), words);
    expect(config.harnesses).toMatchObject([{ error: expect.any(String) }, { error: null }]);
  });

  test("a webhook with trusted_actors takes no request", () => {
    const { settings } = expectOnly("error", `${WEBHOOK}trusted_actors = ["me"]`, "precondition");
    expect(settings.webhooks.tables).toMatchObject([{ enabled: false }]);
  });
});

describe("what means something else draws a warning", () => {
  test.each([
    ["sandbox = true", oneShot({ harness: "codex", auto_accept: true, workdir: "." })],
    ["will not autostart", `${job({ enabled: false })}[profile.p]\nharnesses = ["job"]\nautostart = true`],
    ["rename command to argv", script({ command: ["tool", "{{prompt}}"], prompt: "go" })],
  ])("%s", (words, toml) => void expectOnly("warning", toml, words));

  test("but not codex with auto_accept in a sandbox", () => {
    const toml = oneShot({ harness: "codex", auto_accept: true, workdir: ".", sandbox: true });
    expect(loadClean(toml).problems).toEqual([]);
  });
});

test("docs/reference/migrating.md has each key and event", () => {
  const page = readFileSync(`${ROOT}/docs/reference/migrating.md`, "utf8");
  const names = [
    ...[...FOREIGN_KEYS.values()].flatMap(({ ignored, refused = {} }) => [...ignored, ...Object.keys(refused)]),
    ...Object.keys(FOREIGN_EVENTS),
  ];
  expect(names.filter((name) => !new RegExp(`[\`[.]${name}[\`\\].]`).test(page))).toEqual([]);
});
