/** Plain jobs, whose processes must be started exactly as the released Harness started them. */
import { expect } from "bun:test";
import { RUNTIME_ENV } from "./programs.ts";
import { harnesses } from "./toml.ts";

const PROMPT = "Read @README.md.\nSay what it is for.";
const PROGRAMS = {
  "claude-code": "claude",
  codex: "codex",
  opencode: "opencode",
  gemini: "gemini",
  pi: "pi",
  crush: "crush",
  copilot: "copilot",
  qwen: "qwen",
};

const JOBS = {
  ...Object.fromEntries(Object.keys(PROGRAMS).map((kind) => [kind, { harness: kind, prompt: PROMPT }])),
  furnished: {
    ...{ harness: "claude-code", prompt_template: "Review {{params.file}}.", params: { file: "@notes.md" } },
    ...{ workdir: "~/work", auto_accept: true, memory: true, env: { COLOUR: "green" } },
    ...{ precondition: ["true"], check: ["true"], on_success: ["true"] },
  },
  command: { command: ["tool", "{prompt_content}"], prompt: PROMPT, context: ["echo", "data"], workdir: "~/work" },
};

/** Runs each, and returns by name the argv, stdin, folder and variables that its stub got, with `~` for HOME. */
export async function plainCalls(box) {
  box.confinesByDefault = true;
  box.write("work/notes.md", "");
  box.config(harnesses(JOBS));
  const calls = {};
  for (const program of [...Object.values(PROGRAMS), "tool"]) box.stub(program, "");
  for (const [name, { harness }] of Object.entries(JOBS)) {
    await box.run(["run", name], { env: { INHERITED: "kept" } });
    calls[name] = box.calls(PROGRAMS[harness] ?? "tool").at(-1);
    // Some shells set the first three by themselves.
    for (const variable of ["SHLVL", "OLDPWD", "_", ...Object.keys(RUNTIME_ENV)]) delete calls[name].env[variable];
  }
  // The tag that marks a run's processes differs from run to run.
  return JSON.parse(
    JSON.stringify(calls)
      .replaceAll(box.home, "~")
      .replace(/\b[\da-f]{32}\b/g, "TAG"),
  );
}

/** The only differences from the release: Harness now asks some CLIs for what their streams leave out. */
export function withSideChannels(released) {
  const expected = structuredClone(released);
  const side = expect.stringMatching(/^~\/.local\/state\/harness\/runs\/\d\/side/);
  const telemetry = { ENABLED: "true", TARGET: "local", LOG_PROMPTS: "false", OUTFILE: side };
  for (const cli of ["gemini", "qwen"])
    for (const [name, value] of Object.entries(telemetry))
      expected[cli].env[`${cli.toUpperCase()}_TELEMETRY_${name}`] = value;
  expected.gemini.env.NO_BROWSER = "1";
  expected.copilot.env.COPILOT_OTEL_FILE_EXPORTER_PATH = side;
  expected.codex.env.RUST_LOG +=
    ",codex_otel.trace_safe=info,codex_sandboxing::violation=warn,codex_core::tools::router=error";
  expected.crush.argv.splice(2, 0, "--debug", "--data-dir", side);
  expected.opencode.argv.splice(3, 0, "--title=");
  return expected;
}
