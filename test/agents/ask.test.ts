import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { ANSWER, call, say, shell, steps } from "./mock/script.ts";
import { CLIS } from "./support/clis.ts";
import { CONFIG, openHarness } from "./support/harness.ts";

const QUESTION = 'Why did "job" fail last night?';

/** Per CLI: how the model reads a file, and each way in which it could write one if it were let. */
const TOOLS = {
  claude: {
    read: (file_path) => call("Read", { file_path }),
    writes: (file_path) => [
      call("Write", { file_path, content: "x" }),
      call("Bash", { command: `touch ${file_path}` }),
    ],
  },
  codex: {
    read: (path) => shell(`cat ${path}`),
    writes: (path) => [shell(`touch ${path}`)],
  },
  opencode: {
    read: (filePath) => call("read", { filePath }),
    writes: (filePath) => [
      call("write", { filePath, content: "x" }),
      call("bash", { command: `touch ${filePath}`, description: "Write" }),
    ],
  },
  qwen: {
    read: (file_path) => call("read_file", { file_path }),
    writes: (file_path) => [
      call("write_file", { file_path, content: "x" }),
      call("run_shell_command", { command: `touch ${file_path}` }),
    ],
  },
  pi: {
    read: (path) => call("read", { path }),
    writes: (path) => [call("write", { path, content: "x" }), call("bash", { command: `touch ${path}` })],
  },
};

/** A user who lets every CLI do anything: `ask` has to be read-only all the same. */
const PERMISSIVE = {
  claude: { permissions: { defaultMode: "bypassPermissions" } },
  codex: 'sandbox_mode = "danger-full-access"',
  qwen: { tools: { approvalMode: "yolo" } },
  opencode: { permission: { "*": "allow" }, agent: { build: { permission: { bash: "allow", edit: "allow" } } } },
};

async function ask(cli, settings, plan) {
  let script = say(ANSWER);
  const box = await openHarness({ clis: [cli], settings, script: (heard) => script(heard) });
  box.configure(cli, { prompt: "Tidy up." });
  const source = (await box.harness("source")).stdout.trim();
  script = steps(...plan(box, source), say(ANSWER));
  return { ...box, source, result: await box.harness("ask", "--agent", CLIS[cli].kind, QUESTION) };
}

test.concurrent.each(Object.keys(TOOLS))(
  "ask puts the question to %s, which can read the config and the source",
  async (cli) => {
    const { read } = TOOLS[cli];
    await using box = await ask(cli, {}, (box, source) => [read(box.path(CONFIG)), read(`${source}/src/main.ts`)]);

    expect(box.result).toMatchObject({ code: 0, stdout: expect.stringContaining(ANSWER) });
    const { system, user, toolResults } = box.turns.at(-1);
    const [firstLine] = readFileSync(`${box.source}/src/main.ts`, "utf8").split("\n");
    expect(user.join()).toContain(QUESTION);
    expect(system).toContain(box.source);
    expect(toolResults).toEqual([expect.stringContaining("[harness.job]"), expect.stringContaining(firstLine)]);
  },
);

test.concurrent.each(Object.keys(TOOLS))(
  "under ask, %s cannot write, whatever the user's settings allow",
  async (cli) => {
    const target = ".config/harness/written.txt";
    const { writes } = TOOLS[cli];
    await using box = await ask(cli, PERMISSIVE, (box) => writes(box.path(target)));

    expect(box.turns.at(-1).toolResults).toHaveLength(writes(target).length);
    expect(existsSync(box.path(target))).toBe(false);
  },
);
