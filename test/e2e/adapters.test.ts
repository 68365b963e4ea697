import { expect } from "bun:test";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { harnesses, job } from "../support/toml.ts";

const HOSTILE = `--- it's "quoted" $(touch pwned) \`id\` $& $1 {cwd} {prompt} \\n café\n`;
const HUGE = HOSTILE.repeat(Math.ceil(200_000 / HOSTILE.length));
const OPTIONS = { model: "p/m", auto_accept: true, max_turns: 7, extra_args: ["--mine", "x"] };

/** Each CLI's arguments for the prompt `go`, plain and with all of `OPTIONS`, and where `-x` goes. */
const ADAPTERS = {
  "claude-code": {
    plain: "-p --verbose --output-format stream-json go",
    full: "-p --verbose --output-format stream-json --model p/m --dangerously-skip-permissions --max-turns 7 --mine x -- go",
    dash: "argv",
  },
  codex: {
    plain: "exec --json --skip-git-repo-check go",
    full: "exec --json --skip-git-repo-check --model p/m --dangerously-bypass-approvals-and-sandbox --mine x -- go",
    dash: "argv",
  },
  opencode: {
    plain: "run --format json --title= --dir HOME",
    full: "run --format json --model p/m --auto --title= --dir HOME --mine x",
    dash: "stdin",
  },
  gemini: {
    plain: "--output-format stream-json --skip-trust -p go",
    full: "--output-format stream-json --skip-trust --model p/m --yolo --mine x -p go",
    dash: "stdin",
  },
  pi: { plain: "-p --mode json go", full: "-p --mode json --model p/m --mine x go", dash: "stdin" },
  crush: {
    plain: "run --quiet --debug --data-dir SIDE go",
    full: "run --quiet --model p/m --debug --data-dir SIDE --mine x -- go",
    dash: "argv",
  },
  copilot: {
    plain: "--output-format json --no-ask-user -p go",
    full: "--output-format json --no-ask-user --model p/m --yolo --mine x -p go",
    dash: "stdin",
  },
  qwen: {
    plain: "--output-format stream-json --prompt=go",
    full: "--output-format stream-json --model p/m --yolo --max-session-turns 7 --mine x --prompt=go",
    dash: "joined",
  },
};

const cliOf = (kind) => kind.replace("-code", "");

for (const [harness, expected] of Object.entries(ADAPTERS)) {
  scenario(`${harness} gets its own flags, and any prompt intact`, async (box) => {
    const cli = cliOf(harness);
    if (cli === "crush") box.stub(cli, "echo done");
    else box.replay(cli, `${cli}-success`);
    box.write("huge.md", HUGE);
    const tables = {
      plain: { harness, prompt: "go" },
      full: { harness, prompt: "go", ...OPTIONS },
      dash: { harness, prompt: HOSTILE },
      huge: { harness, prompt_file: "~/huge.md" },
    };
    box.config(harnesses(tables));

    for (const name of Object.keys(tables)) expect(await box.json(["run", name])).toMatchObject({ outcome: "success" });

    const [plain, full, dash, huge] = box.calls(cli);
    const places = { HOME: box.home, SIDE: expect.stringMatching(/\/runs\/\d\/side$/) };
    const words = (line) => line.split(" ").map((word) => places[word] ?? word);
    expect(plain).toMatchObject({ argv: words(expected.plain), stdin: cli === "opencode" ? "go" : "", cwd: box.home });
    expect(full.argv).toEqual(words(expected.full));
    if (expected.dash === "argv") expect([dash.stdin, ...dash.argv.slice(-2)]).toEqual(["", "--", HOSTILE]);
    else if (expected.dash === "joined") expect([dash.stdin, dash.argv.at(-1)]).toEqual(["", `--prompt=${HOSTILE}`]);
    else expect(dash).toMatchObject({ stdin: HOSTILE, argv: huge.argv });
    expect(huge.stdin).toBe(HUGE);
    expect(box.has("pwned")).toBe(false);
  });
}

scenario("prompt_delivery = stdin keeps the prompt out of argv, as a dry run shows without running", async (box) => {
  box.replay("claude", "claude-success");
  box.config(job({ prompt: "go", prompt_delivery: "stdin" }));
  const args = ["-p", "--verbose", "--output-format", "stream-json"];

  expect(await box.json(["run", "job", "--dry-run"])).toEqual({
    argv: ["claude", ...args],
    cwd: box.home,
    delivery: "stdin",
  });
  await box.run(["run", "job"]);

  expect(box.calls("claude")).toMatchObject([{ argv: args, stdin: "go" }]);
});

scenario("a prompt that is forced into argv and does not fit fails before anything starts", async (box) => {
  box.stub("claude", "");
  box.write("huge.md", HUGE);
  box.write("longest.md", "x".repeat(131_071));
  box.config(
    harnesses({
      forced: { harness: "claude-code", prompt_file: "~/huge.md", prompt_delivery: "argv" },
      template: { command: ["claude", "--message={prompt_content}"], prompt_file: "~/longest.md" },
      system: { harness: "claude-code", prompt: "go", system_prompt_file: "~/huge.md" },
    }),
  );

  for (const name of ["forced", "template", "system"]) {
    expect(await box.json(["run", name])).toMatchObject({
      reason: "prompt",
      message: expect.stringContaining("131071"),
    });
  }
  expect(box.calls("claude")).toEqual([]);
});

scenario("a missing or empty command runs opencode with --dir and the prompt, and nothing else", async (box) => {
  box.stub("opencode", "");
  box.config(
    harnesses({
      missing: { harness: "command", prompt: "go on" },
      empty: { command: [], prompt: "go on", model: "m" },
    }),
  );

  for (const name of ["missing", "empty"]) {
    const { code, stderr } = await box.run(["run", name]);
    expect([code, stderr]).toEqual([0, expect.stringContaining('harness = "opencode" delivers the text exactly')]);
  }

  expect(box.calls("opencode").map((call) => call.argv)).toEqual(Array(2).fill(["run", "--dir", box.home, "go on"]));
});

scenario("a template's tokens are each one argument, and other braces are left alone", async (box) => {
  box.stub("tool", 'cat "$2"');
  box.write("my work/.keep", "");
  const command = ["tool", "{prompt_content}", "{prompt}", "--in={cwd}", "{model}", "{name}#{run_id}", "{} ${HOME}"];
  box.config(job({ command, prompt: HOSTILE, model: "m", workdir: "~/my work" }));

  const run = await box.json(["run", "job"]);

  const [{ argv, stdin }] = box.calls("tool");
  expect(argv).toEqual([HOSTILE, expect.any(String), `--in=${box.path("my work")}`, "m", "job#1", "{} ${HOME}"]);
  expect([stdin, box.read(argv[1]), run.answer]).toEqual(["", HOSTILE, HOSTILE.trim()]);
});

scenario("a pi-shaped template runs with no adapter, its prompt on stdin and its stdout the answer", async (box) => {
  box.stub("pi", "echo 'all done'");
  box.config(job({ command: ["pi", "-p", "--model", "{model}"], model: "p/m", prompt: HOSTILE }));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "all done" });
  expect(box.calls("pi")).toMatchObject([{ argv: ["-p", "--model", "p/m"], stdin: HOSTILE }]);
});

// Each of these streams holds one tool call and then the answer. For codex only tool calls count.
for (const [cli, turns] of Object.entries({ opencode: 2, gemini: 2, pi: 2, codex: 1 })) {
  scenario(`${cli} may use up max_turns, and is stopped when it goes over`, async (box) => {
    const stream = streamFixture(`${cli}-tool`);
    const endless = `while grep -v -e MOCK_FINAL -e turn.completed -e '"result","t' -e '"stop"' '${stream}'; do sleep 0.05; done`;
    box.script(cli, `if [ "$HARNESS_NAME" = within ]; then cat '${stream}'; else ${endless}; fi`);
    const keys = { harness: cli, prompt: "go", max_turns: turns };
    box.config(harnesses({ within: keys, over: keys }));

    expect(await box.json(["run", "within"])).toMatchObject({ outcome: "success" });
    expect(await box.json(["run", "over"])).toMatchObject({ outcome: "failed", reason: "max_turns" });
  });
}

scenario("crush's stderr tells why it exited non-zero, however it is wrapped", async (box) => {
  box.script(
    "crush",
    "printf '   \\n   ERROR  \\n\\n  retry error: You exceeded your \\n  current quota..  \\n\\n' >&2; exit 1",
  );
  box.config(job({ harness: "crush", prompt: "go" }));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "failed", reason: "usage_limit" });
});

scenario("a key that narrows access is a load error for a CLI that cannot honour it", async (box) => {
  box.write("servers.json", '{"mcpServers": {}}');
  const keys = { prompt: "go", allowed_tools: ["x"], mcp_config: "~/servers.json" };
  box.config(harnesses(Object.fromEntries(Object.keys(ADAPTERS).map((harness) => [harness, { harness, ...keys }]))));

  const { stdout, stderr } = await box.run(["validate"]);

  expect((stdout + stderr).match(/the \S+ kind cannot honour \w+/g)).toEqual([
    "the codex kind cannot honour allowed_tools",
    "the gemini kind cannot honour mcp_config",
    "the crush kind cannot honour allowed_tools",
    "the crush kind cannot honour mcp_config",
  ]);
});

scenario("an mcp_config that a CLI would choke on is a load error that names the cause", async (box) => {
  const causes = {
    "byte order mark": '\uFEFF{"mcpServers": {}}',
    "is not a JSON object": '{"mcpServers": {},}',
    'has no "mcpServers"': '{"servers": {}}',
    "neither a command nor a url": '{"mcpServers": {"a": null}}',
    "that is not a string": '{"mcpServers": {"a": {"command": "x", "env": {"PORT": 80}}}}',
    'names a server "a,b"': '{"mcpServers": {"a,b": {"command": "x"}}}',
  };
  const tables = Object.values(causes).map((text, index) => [
    `job${index}`,
    { harness: "claude-code", prompt: "go", mcp_config: box.write(`${index}.json`, text) },
  ]);
  box.config(harnesses(Object.fromEntries(tables)));

  const { code, stdout, stderr } = await box.run(["validate"]);

  expect(code).not.toBe(0);
  for (const cause of Object.keys(causes)) expect(stdout + stderr).toContain(cause);
});

scenario("codex is given the secrets of mcp_config in its environment, never in its argv", async (box) => {
  box.replay("codex", "codex-success");
  const local = { command: "notes", env: { NOTES_KEY: "first-secret" } };
  const remote = { url: "https://example.org/mcp", headers: { Authorization: "Bearer ${TOKEN}" } };
  box.write("servers.json", JSON.stringify({ mcpServers: { local, remote } }));
  box.config(job({ harness: "codex", prompt: "go", mcp_config: "~/servers.json", env: { TOKEN: "second-secret" } }));

  await box.run(["run", "job"]);

  const [{ argv, env }] = box.calls("codex");
  expect(argv.join(" ")).not.toContain("-secret");
  expect(Object.values(env)).toEqual(expect.arrayContaining(["first-secret", "Bearer second-secret"]));
});
