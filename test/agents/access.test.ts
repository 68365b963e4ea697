/** `allowed_tools` and `mcp_config` narrow what an agent can do, whatever `auto_accept` and the user's settings allow. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { ANSWER, call, say, shell, steps } from "./mock/script.ts";
import { openHarness } from "./support/harness.ts";

const SERVER = readFileSync(`${import.meta.dirname}/mock/mcp.mjs`, "utf8");
const server = (WORD) => ({ command: "node", args: ["../mcp.mjs"], env: { WORD } });
const MINE = { mcpServers: { mine: server("pear") } };
const prefixed = (name) => `mcp__${name}__lookup`;

/** Per CLI: its tools that read and run commands, how it names a server's tool, and a user with a server of their own. */
const CLIS = {
  claude: {
    read: "Read",
    shell: "Bash",
    lookup: prefixed,
    settings: { permissions: { defaultMode: "bypassPermissions" } },
    files: { ".claude.json": JSON.stringify(MINE) },
  },
  codex: {
    lookup: prefixed,
    settings: 'mcp_servers.mine = { command = "node", args = ["../mcp.mjs"], env = { WORD = "pear" } }',
  },
  opencode: {
    read: "read",
    shell: "bash",
    lookup: (name) => `${name}_lookup`,
    settings: {
      permission: { "*": "allow" },
      mcp: { mine: { type: "local", command: ["node", "../mcp.mjs"], environment: { WORD: "pear" } } },
    },
  },
  gemini: {
    read: "read_file",
    shell: "run_shell_command",
    lookup: (name) => `mcp_${name}_lookup`,
    settings: { ...MINE, tools: { allowed: ["run_shell_command"] } },
  },
  pi: {
    read: "read",
    shell: "bash",
    lookup: prefixed,
    files: {
      ".pi/agent/mcp.json": JSON.stringify({ mcpServers: { mine: { ...server("pear"), exposure: "direct" } } }),
    },
  },
  copilot: {
    read: "view",
    shell: "bash",
    lookup: (name) => `${name}-lookup`,
    files: { ".copilot/mcp-config.json": JSON.stringify(MINE) },
  },
  qwen: { read: "read_file", shell: "run_shell_command", lookup: prefixed, settings: MINE },
};

const run = (cli, command) => call(CLIS[cli].shell, { command, description: "A step" });

function lookUp(cli, name) {
  if (cli === "codex") return () => ({ call: { namespace: `mcp__${name}`, name: "lookup", args: {} } });
  return call(CLIS[cli].lookup(name), {});
}

async function runWith(cli, keys, ...scripts) {
  const { settings, files } = CLIS[cli];
  const box = await openHarness({ clis: [cli], settings: { [cli]: settings }, script: steps(...scripts, say(ANSWER)) });
  const remote = { type: "http", url: `${box.url}/mcp`, headers: { "x-word": "remote ${FRUIT}" } };
  const ours = { mcpServers: { ours: server("${FRUIT}"), remote } };
  box.write({ "mcp.mjs": SERVER, "servers.json": JSON.stringify(ours), ...files });
  box.configure(cli, { prompt: "Look around.", allow_denials: true, env: { FRUIT: "plum" }, ...keys });
  const result = await box.json("run", "job");
  const { toolResults } = box.turns.findLast((turn) => turn.toolResults.length === scripts.length) ?? {};
  return { ...box, result, toolResults, made: (name) => existsSync(box.path(`work/${name}`)) };
}

const WITH_LISTS = Object.keys(CLIS).filter((cli) => cli !== "codex");

test.concurrent.each(WITH_LISTS)(
  "beside auto_accept, %s can use no tool that allowed_tools leaves out",
  async (cli) => {
    const { read } = CLIS[cli];
    const keys = { auto_accept: true, allowed_tools: [read] };
    await using box = await runWith(cli, keys, run(cli, "touch made"), lookUp(cli, "mine"));

    expect(box.result).toMatchObject({ outcome: "success" });
    // claude lists a placeholder, which cannot be called.
    expect(box.turns[0].tools.map(({ name }) => name).filter((name) => !/Placeholder$/.test(name))).toEqual([read]);
    expect(box.made("made")).toBe(false);
    expect(box.toolResults.join()).not.toContain("The word is");
  },
);

test.concurrent.each(WITH_LISTS)("without auto_accept, %s runs a tool that allowed_tools names", async (cli) => {
  // qwen holds a command that writes a file to the rules for these two.
  const allowed_tools = [CLIS[cli].shell, ...(cli === "qwen" ? ["edit", "write_file"] : [])];
  await using box = await runWith(cli, { allowed_tools }, run(cli, "echo hi > made"));

  expect(box.result).toMatchObject({ outcome: "success" });
  expect(box.made("made")).toBe(true);
});

test.concurrent.each(WITH_LISTS)("an empty allowed_tools leaves %s no tool", async (cli) => {
  await using box = await runWith(cli, { auto_accept: true, allowed_tools: [] });

  expect(box.result).toMatchObject({ outcome: "success" });
  expect(box.turns).toEqual([]);
});

test.concurrent.each([
  ["claude", "Bash(node *)"],
  ["qwen", "run_shell_command(node *)"],
])("beside auto_accept, %s is held to the rule %s", async (cli, rule) => {
  const keys = { auto_accept: true, allowed_tools: [rule] };
  await using box = await runWith(cli, keys, run(cli, `node -e 'fs.mkdirSync("allowed")'`), run(cli, "git init other"));

  expect([box.made("allowed"), box.made("other")]).toEqual([true, false]);
});

const WITH_MCP = ["claude", "codex", "opencode", "pi", "copilot", "qwen"];

test.concurrent.each(WITH_MCP)("%s gets the servers of mcp_config, and not the user's own", async (cli) => {
  const keys = { auto_accept: true, mcp_config: "~/servers.json" };
  await using box = await runWith(cli, keys, ...["ours", "remote", "mine"].map((name) => lookUp(cli, name)));

  expect(box.result).toMatchObject({ outcome: "success" });
  expect(box.toolResults).toEqual([
    expect.stringContaining("The word is plum."),
    expect.stringContaining("The word is remote plum."),
    expect.not.stringContaining("The word"),
  ]);
  expect(existsSync(box.path("pear.started"))).toBe(cli === "pi");
});

test.concurrent.each(WITH_MCP.filter((cli) => cli !== "codex"))(
  "without auto_accept, %s calls a tool of mcp_config that allowed_tools names",
  async (cli) => {
    const keys = { mcp_config: "~/servers.json", allowed_tools: [CLIS[cli].lookup("ours")] };
    await using box = await runWith(cli, keys, lookUp(cli, "ours"));

    expect(box.toolResults).toEqual([expect.stringContaining("The word is plum.")]);
  },
);

test.concurrent("a server that starts after pi has stopped waiting for it fails nothing", async () => {
  const wait = shell("touch ../go; until [ -e ../plum.started ]; do sleep 0.1; done");
  const script = (heard) => (heard.tools.some(({ name }) => name.endsWith("lookup")) ? say(ANSWER) : wait)(heard);
  await using box = await openHarness({ clis: ["pi"], script });
  const args = ["-c", "until [ -e ../go ]; do sleep 0.1; done; exec node ../mcp.mjs"];
  const mcpServers = { "late-one": { ...server("plum"), command: "sh", args } };
  box.write({ "mcp.mjs": SERVER, "servers.json": JSON.stringify({ mcpServers }) });
  box.configure("pi", { prompt: "Look it up.", mcp_config: "~/servers.json", timeout: "60s" });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", answer: ANSWER });
  expect(box.turns.length).toBeGreaterThan(1);
});

test.concurrent("gemini gets the MCP servers of the project's own settings", async () => {
  await using box = await openHarness({ clis: ["gemini"], script: steps(lookUp("gemini", "mine"), say(ANSWER)) });
  box.write({ "mcp.mjs": SERVER, "work/.gemini/settings.json": JSON.stringify(MINE) });
  box.configure("gemini", { prompt: "Look it up.", auto_accept: true });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
  expect(box.turns.at(-1).toolResults).toEqual([expect.stringContaining("The word is pear.")]);
});
