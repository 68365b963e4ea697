import { expect } from "bun:test";
import { symlinkSync } from "node:fs";
import { scenario } from "../support/sandbox.ts";
import { harnesses } from "../support/toml.ts";

const UNIT = ".config/systemd/user/harness.service";
const PLIST = "Library/LaunchAgents/local.harness.plist";

/** Stands in for a service manager: notes each call, and remembers whether the service is up. */
function manager(box, program) {
  box.script(
    program,
    `echo "$*" >>~/calls
case " $* " in
  *" is-active "* | *" print "*) test -e ~/active ;;
  *" restart "* | *" bootstrap "*) touch ~/active ;;
  *" stop "* | *" bootout "*) rm ~/active ;;
esac`,
  );
  return () => box.read("calls").split("\n");
}

const service = (box, action, name, options) => box.run(["service", action, "--manager", name], options);

scenario(
  "install writes and starts a unit with the shell's PATH but not its keys, and uninstall undoes it",
  async (box) => {
    const calls = manager(box, "systemctl");
    // With no node on PATH, Deno would add a folder that has its own stand-in.
    const env = { PATH: `${box.env.PATH}:.:${box.bin}`, ANTHROPIC_API_KEY: "sk-dummy", DENO_DISABLE_NODE_SHIM: "1" };

    const installed = await service(box, "install", "systemd", { env });

    expect(installed.code).toBe(0);
    expect(installed.stderr).toMatch(/API keys.*enable-linger/s);
    expect(box.read(UNIT)).toBe((await service(box, "print", "systemd", { env })).stdout);
    expect(box.read(UNIT)).toContain(`Environment="PATH=${box.env.PATH}"\n`);
    expect(box.read(UNIT)).toContain("KillMode=process");
    expect(box.read(UNIT)).not.toContain("sk-dummy");
    expect(calls()).toEqual([
      "--user daemon-reload",
      "--user enable harness.service",
      "--user restart harness.service",
      "",
    ]);

    expect(await service(box, "uninstall", "systemd")).toMatchObject({ code: 0 });
    expect(calls()).toContain("--user disable --now harness.service");
    expect([box.has(UNIT), box.has("active")]).toEqual([false, false]);
    expect(await service(box, "uninstall", "systemd")).toMatchObject({ code: 0, stdout: "" });
  },
);

scenario("the service has the agents' folders, proxies and certificates, but no proxy's login", async (box) => {
  manager(box, "systemctl");
  const carried = {
    CLAUDE_CONFIG_DIR: "/accounts/claude",
    CODEX_HOME: "/accounts/codex",
    https_proxy: "http://proxy.invalid:3128",
    NO_PROXY: "localhost",
    NODE_EXTRA_CA_CERTS: box.write("ca.pem", ""),
  };
  const secret = { HTTP_PROXY: "me:hunter2@proxy.invalid:3128", CLAUDE_CODE_OAUTH_TOKEN: "hunter2" };

  const { stderr } = await service(box, "install", "systemd", { env: { ...carried, ...secret } });

  for (const [name, value] of Object.entries(carried)) expect(box.read(UNIT)).toContain(`="${name}=${value}"\n`);
  expect(stderr).toMatch(/this shell's PATH, .*CODEX_HOME.*so HTTP_PROXY must/s);
  expect(box.read(UNIT) + stderr).not.toContain("hunter2");
});

scenario("doctor says whether an installed unit outlasts a logout", async (box) => {
  async function linger(loginctl) {
    box.script("loginctl", loginctl);
    return (await box.json(["doctor"])).checks.filter((check) => /^the service/.test(check.message));
  }
  const warning = (text) => [
    { status: "warning", message: expect.stringContaining(text), remedy: "loginctl enable-linger" },
  ];
  expect(await linger("echo no")).toEqual([]);

  box.write(UNIT, "");
  expect(await linger("echo no")).toMatchObject(warning("stops when you log out"));
  expect(await linger("echo No bus >&2; exit 1")).toMatchObject(warning("No bus"));
  expect(await linger("echo yes")).toMatchObject([{ status: "ok" }]);
});

scenario("a launchd agent is booted out before it is installed again, and holds paths as text", async (box) => {
  const calls = manager(box, "launchctl");
  await service(box, "install", "launchd");

  const again = await service(box, "install", "launchd", { env: { PATH: `${box.env.PATH}:/a&<b>` } });

  expect(again.code).toBe(0);
  expect(calls().flatMap((call) => call.match(/^boot\w+/) ?? [])).toEqual(["bootstrap", "bootout", "bootstrap"]);
  expect(box.read(PLIST)).toContain(":/a&#38;&#60;b&#62;</string>");
  expect(box.read(PLIST)).toContain("<key>AbandonProcessGroup</key><true/>");
  expect(box.read(PLIST)).toContain("<key>ProcessType</key><string>Interactive</string>");
  await service(box, "uninstall", "launchd");
  expect([box.has(PLIST), box.has("active")]).toEqual([false, false]);
});

/** A launchctl with domains. `gui` is there while ~/desktop is, and each takes only an agent of its session type. */
function launchctl(box) {
  box.script(
    "launchctl",
    `domain=\${2%%/*}
if [ $domain = gui ] && [ ! -e ~/desktop ]; then echo "Bootstrap failed: 125: Domain does not support specified action"; exit 125; fi
case "$1 $2" in
  "print "*/*/*) test -e ~/in-$domain ;;
  "bootstrap "*)
    if grep -q 'LimitLoadToSessionType.*Background' "$3"; then wanted=user; else wanted=gui; fi
    [ $domain = $wanted ] && touch ~/in-$domain ;;
  "bootout "*) rm ~/in-$domain ;;
esac`,
  );
  return () => ["gui", "user"].filter((domain) => box.has(`in-${domain}`));
}

const serviceWarnings = async (box) =>
  (await box.json(["doctor"])).checks.flatMap(({ message }) => (/the service/.test(message) ? message : []));

scenario("with no desktop session the agent goes in the user domain, and moves once there is one", async (box) => {
  const domains = launchctl(box);

  expect(await service(box, "install", "launchd")).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/keychain/),
  });
  expect((await service(box, "install", "launchd")).code).toBe(0);
  expect(domains()).toEqual(["user"]);
  expect(box.read(PLIST)).toBe((await service(box, "print", "launchd")).stdout);
  expect(await serviceWarnings(box)).toEqual([expect.stringContaining("outside a desktop session")]);

  box.write("desktop", "");
  expect((await service(box, "install", "launchd")).code).toBe(0);
  expect(domains()).toEqual(["gui"]);
  expect(await serviceWarnings(box)).toEqual([]);
});

scenario("an agent that was installed over ssh is uninstalled from the desktop", async (box) => {
  const domains = launchctl(box);
  await service(box, "install", "launchd");
  expect(domains()).toEqual(["user"]);
  box.write("desktop", "");

  await service(box, "uninstall", "launchd");

  expect([box.has(PLIST), domains()]).toEqual([false, []]);
});

scenario("doctor names the harnesses whose files macOS keeps from a launchd agent", async (box) => {
  for (const file of ["Documents/app/a", "Desktop/prompt.md", "downloads/a", "Documents-old/a"]) box.write(file, "a");
  symlinkSync(box.path("Documents/app"), box.path("link"));
  box.config(
    harnesses({
      direct: { command: ["true"], workdir: "~/Documents/app" },
      linked: { command: ["true"], workdir: "~/link" },
      prompted: { harness: "claude-code", prompt_file: "~/Desktop/prompt.md" },
      watching: { command: ["true"], watch: "~/downloads/*.csv" },
      beside: { command: ["true"], workdir: "~/Documents-old" },
    }),
  );
  expect(await serviceWarnings(box)).toEqual([]);

  box.write(PLIST, "");

  expect(await serviceWarnings(box)).toEqual(
    ["~/Desktop (for prompted)", "~/Documents (for direct, linked)", "~/Downloads (for watching)"].map(
      (what) => `macOS may deny the service ${what}, though a run by hand works`,
    ),
  );
});

scenario(
  "the unit's command serves the config and state that the shell meant, in spite of a broken harness",
  async (box) => {
    box.write(
      "jobs.toml",
      '[harness.tick]\ncommand = ["true"]\nschedule = "@every 1s"\n[harness.broken]\nharness = "x"\n',
    );
    Object.assign(box.env, { HARNESS_CONFIG: "jobs.toml", HARNESS_STATE_DIR: "kept" });
    const { file, text } = await box.json(["service", "print", "--manager", "systemd"]);
    const quotedAfter = (key) =>
      [...text.matchAll(new RegExp(`^${key}=(.*)`, "gm"))].flatMap(([, words]) =>
        JSON.parse(`[${words.replaceAll('" "', '","')}]`),
      );
    const unset = ["-u", "HARNESS_CONFIG", "-u", "HARNESS_STATE_DIR"];

    box.start([...unset, ...quotedAfter("Environment"), ...quotedAfter("ExecStart")], { program: ["env"], cwd: "/" });

    await box.untilRun("tick", (run) => run.outcome === "success");
    expect(await box.json(["daemon", "status"])).toMatchObject({ serving: true });
    expect(file).toMatch(/\/harness-\w{8}\.service$/);
  },
);

scenario("a unit that the user wrote is neither replaced nor removed", async (box) => {
  manager(box, "systemctl");
  box.write(UNIT, "mine");
  for (const action of ["install", "uninstall"]) {
    expect(await service(box, action, "systemd")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Move it"),
    });
  }
  expect([box.read(UNIT), box.has("calls")]).toEqual(["mine", false]);
});

scenario(
  "install says so when there is no manager, when it refuses, and when serve is already running",
  async (box) => {
    const refusal = (text) => ({ code: 1, stdout: "", stderr: expect.stringContaining(text) });
    expect(await service(box, "install", "systemd")).toEqual(refusal("systemctl was not found"));
    expect(box.has(UNIT)).toBe(false);

    box.script("systemctl", "echo Failed to connect to bus >&2; exit 1");
    expect(await service(box, "install", "systemd")).toEqual(
      refusal("daemon-reload` failed: Failed to connect to bus"),
    );

    box.config("");
    await box.serve();
    expect(await service(box, "install", "systemd")).toEqual(refusal("daemon stop --keep-runs"));
  },
);
