import { expect } from "bun:test";
import { api, pidsIn, resident, states, staying, stopServe, untilStarts, untilView } from "../support/residents.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";

const runsOf = async (box, name) => (await api(box, "GET", `harnesses/${name}/runs`)).body;

scenario("a profile autostarts its members, and use-profile swaps one set for another, lastingly", async (box) => {
  box.config(`${["mail", "shared", "game", "loner"].map((name) => resident(name, staying(name), "")).join("")}
${resident("opted-out", staying("opted-out"), "enabled = false")}
[harness.greet]\ncommand = ["true"]
[harness.quiet]\ncommand = ["true"]\nenabled = false
[harness.cheer]\ncommand = ["true"]
[profile.work]\nharnesses = ["mail", "shared", "opted-out", "greet", "quiet"]\nautostart = true
[profile.play]\ndescription = "After hours"\nharnesses = ["game", "shared", "cheer"]`);
  const first = await box.serve();
  await Promise.all([untilStarts(box, "mail"), untilStarts(box, "shared")]);
  expect(await states(box)).toMatchObject({ game: "stopped", loner: "stopped", "opted-out": "stopped" });
  expect(await runsOf(box, "greet")).toMatchObject([{ trigger: "autostart" }]);
  expect(await runsOf(box, "quiet")).toEqual([]);
  expect(first.stdout).toContain('"quiet" has enabled = false, so it will not autostart');

  await api(box, "POST", "harnesses/loner/start");
  expect((await box.run(["use-profile", "play"])).stdout).toMatch(/^game: running.*\n(.*\n)*mail: stopped\n/);
  const playing = { mail: "stopped", shared: "running", game: "running", loner: "running" };
  expect(await states(box)).toMatchObject(playing);
  expect([pidsIn(box, "shared").length, (await runsOf(box, "cheer")).length]).toEqual([1, 1]);
  expect(await box.run(["use-profile", "pley"])).toMatchObject({ code: 2, stderr: expect.stringContaining('"play"') });

  await stopServe(first);
  expect((await box.run(["profiles"])).stdout).toMatch(/^play +active +game, shared, cheer +After hours$/m);
  await box.serve();
  await Promise.all(["shared", "game", "loner"].map((name) => untilView(box, name, { state: "running" })));
  expect(await states(box)).toMatchObject(playing);
  expect(await runsOf(box, "greet")).toHaveLength(1);
  expect(await box.json(["profiles"])).toMatchObject([
    { name: "work", autostart: true, active: false },
    { name: "play", autostart: false, active: true },
  ]);
});

scenario("a config in the Go project's style works unedited", async (box) => {
  box.script("claude", 'echo "$@" >~/claude.args; exec sleep 600');
  box.script("crush", 'case "$1" in run) echo swept ;; *) echo "$@" >~/crush.args; exit 1 ;; esac');
  box.write("src/.keep", "");
  box.write(".config/harness/prompts/sweep.md", "Sweep up.");
  box.write(
    ".config/harness/harness.d/sweep.toml",
    `[harness.sweep]
harness = "crush"
prompt_file = "../prompts/sweep.md"
auto_accept = true
workdir = "~/src"
schedule = "* * * * * *"
restart = "on-failure"
`,
  );
  box.config(`[server]
enabled = true
listen = "127.0.0.1:23234"
authorized_keys = ["ssh-ed25519 AAAA me@example"]
harness_d = "~/.config/harness/harness.d"

[[server.key]]
key = "ssh-ed25519 BBBB guest@example"
read_only = true

[harness.claude-src]
harness = "claude-code"
args = ["--remote-control", "--add-dir", "{workdir}"]
workdir = "~/src"
restart_delay = 5
enabled = false

[crush-signal]
harness = "crush"
args = ["--yolo"]
env_file = "~/.config/secrets.env"
backend = "native"
restart_delay = 5
enabled = false

[profile.default]
harnesses = ["claude-src"]
autostart = true

[profile.everything]
harnesses = ["claude-src", "crush-signal"]
`);
  expect(await box.json(["validate"])).toMatchObject({ ok: true });
  const serve = await box.serve();
  expect(await box.untilRun("sweep", (run) => run.outcome === "success")).toMatchObject({ answer: "swept" });
  expect(await states(box)).toMatchObject({ "claude-src": "stopped", "crush-signal": "stopped" });

  await box.run(["use-profile", "everything"]);
  await until("the delay is kept", () => /crush-signal exited with status 1 .*restarting in 5s/.test(serve.stdout));
  expect(box.read("crush.args")).toBe("--yolo\n");
  expect(await until("claude has started", () => box.read("claude.args"))).toBe(
    `--remote-control --add-dir ${box.path("src")}\n`,
  );
  await box.run(["use-profile", "default"]);
  expect(await states(box)).toMatchObject({ "claude-src": "running", "crush-signal": "stopped" });
  await stopServe(serve);
});
