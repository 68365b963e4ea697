/** What can befall a run, the same for every CLI. `npm run reference` copies this table into the docs. */
import { ANSWER, adding, call, refuse, type Script, say, shell, slowly, steps } from "./mock/script.ts";

export type Situation = {
  /** The run's reason, or `success`. */
  verdict: string;
  /** What it is instead with some CLIs, or `CANNOT_HAPPEN`. */
  except?: Record<string, string>;
  /** More that is expected of a run that ends with `verdict`. */
  run?: object;
  /** Files under HOME. */
  files?: Record<string, string>;
  /** Makes a script afresh for each run. */
  script(cli: string): Script;
  /** More keys for the harness. */
  keys?(cli: string): object;
  /** Whether the CLI is left without the settings and the key that point it at the mock. */
  loggedOut?: boolean;
};

export const CANNOT_HAPPEN = "cannot happen";

const THREE_DAYS = { "retry-after": "259200" };
/** For qwen, which makes dozens of attempts. */
const AT_ONCE = { "retry-after": "0.05" };

function refuseOnce(): Script {
  let calls = 0;
  return (heard) => (calls++ === 0 ? refuse("rate") : say(ANSWER))(heard);
}

/** An answer that meets the output limit is a long one. */
const CUT_OFF = { cutOff: true, usage: { output: 4096 } };

/** qwen first starts again with a higher limit. opencode goes on only when the stream breaks off. */
function inTwoParts(cli): Script {
  let calls = cli === "qwen" ? -1 : 0;
  const cut = cli === "opencode" ? { dropped: true } : CUT_OFF;
  return (heard) => (calls++ <= 0 ? adding(cut, say("The first half, ")) : say("and the second."))(heard);
}

const WRITE = "echo hello > file";
/** gemini and qwen do not offer the tool. */
const write = (cli): Script =>
  ["gemini", "qwen"].includes(cli) ? call("run_shell_command", { command: WRITE }) : shell(WRITE);

const deadServer = (words): Situation => ({
  verdict: "agent_error",
  except: { gemini: CANNOT_HAPPEN, crush: CANNOT_HAPPEN },
  run: { message: 'the MCP server "words" of mcp_config did not start' },
  script: () => say(ANSWER),
  files: { "mcp.json": JSON.stringify({ mcpServers: { words } }) },
  keys: () => ({ mcp_config: "~/mcp.json" }),
});

export const SITUATIONS: Record<string, Situation> = {
  "Nobody is logged in": {
    verdict: "needs_login",
    script: () => say(ANSWER),
    loggedOut: true,
    keys: (cli) => (cli === "opencode" ? { model: "anthropic/claude-opus-5" } : { model: undefined }),
  },
  "The key is refused (401)": { verdict: "needs_login", script: () => refuse("401") },
  "Payment is required (402)": { verdict: "usage_limit", script: () => refuse("402") },
  "The quota is spent": { verdict: "usage_limit", script: (cli) => refuse("quota", cli === "qwen" ? AT_ONCE : {}) },
  "A 429 says to come back in three days": {
    verdict: "usage_limit",
    script: () => refuse("rate", THREE_DAYS),
  },
  "A 429 passes after a second": {
    verdict: "success",
    script: refuseOnce,
  },
  "The request is rejected (400)": { verdict: "agent_error", except: { crush: "exit" }, script: () => refuse("400") },
  "The answer is cut off at the output limit": {
    verdict: "truncated",
    script: () => adding(CUT_OFF, say("Half an ans")),
  },
  "The CLI has a cut-off answer continued": {
    verdict: "success",
    except: {
      codex: CANNOT_HAPPEN,
      gemini: CANNOT_HAPPEN,
      pi: CANNOT_HAPPEN,
      crush: CANNOT_HAPPEN,
    },
    run: { answer: "The first half, and the second." },
    script: inTwoParts,
  },
  "A content filter stops the answer": {
    verdict: "agent_error",
    script: () => adding({ filtered: true }, say("Half an ans")),
  },
  "The stream breaks off in mid-answer": {
    verdict: "agent_error",
    // It asks again without end.
    except: { opencode: "max_turns" },
    script: () => slowly(300, adding({ dropped: true }, say("Half an ans"))),
    keys: (cli) => (cli === "opencode" ? { max_turns: 3 } : {}),
  },
  "The model says nothing": { verdict: "no_answer", script: () => say("") },
  "The model says nothing after a tool call": {
    verdict: "no_answer",
    script: () => steps(adding({ text: "One moment." }, shell("true")), say("")),
  },
  "A server of `mcp_config` does not start": deadServer({ command: "/bin/false" }),
  "A server of `mcp_config` hangs as it starts": deadServer({ command: "/bin/sleep", args: ["600"] }),
  "A write is refused": {
    verdict: "denied",
    except: { pi: CANNOT_HAPPEN, crush: CANNOT_HAPPEN },
    script: (cli) => steps(write(cli), say(ANSWER)),
    keys: (cli) => ({
      auto_accept: false,
      ...(cli === "opencode" && { env: { OPENCODE_PERMISSION: '{"bash":"ask"}' } }),
    }),
  },
  "The model calls tools past `max_turns`": {
    verdict: "max_turns",
    except: { crush: "timeout" },
    // Each command differs, or the CLI's own loop detector would end the run. Each takes a moment, as a real turn does.
    script: () => (heard) => shell(`sleep 0.3; echo turn ${heard.toolResults.length}`)(heard),
    keys: (cli) => (cli === "crush" ? { timeout: "10s" } : { max_turns: 3 }),
  },
};
