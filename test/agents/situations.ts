/** What can befall a run, the same for every CLI. docs/adapters.md shows this table, and a unit test compares the two. */
import { ANSWER, adding, refuse, type Script, say, shell } from "./mock/script.ts";

export type Situation = {
  /** The run's reason, or `success`. */
  verdict: string;
  /** What it is instead with the CLIs that cannot tell. */
  except?: Record<string, string>;
  /** Makes a script afresh for each run. */
  script(cli: string): Script;
  /** More keys for the harness. */
  keys?(cli: string): object;
  /** Whether the CLI is left without the settings and the key that point it at the mock. */
  loggedOut?: boolean;
};

const THREE_DAYS = { "retry-after": "259200" };
/** For qwen, which makes dozens of attempts. */
const AT_ONCE = { "retry-after": "0.05" };

function refuseOnce(): Script {
  let calls = 0;
  return (heard) => (calls++ === 0 ? refuse("rate") : say(ANSWER))(heard);
}

export const SITUATIONS: Record<string, Situation> = {
  "Nobody is logged in": {
    verdict: "needs_login",
    except: { opencode: "agent_error" },
    script: () => say(ANSWER),
    loggedOut: true,
    keys: (cli) => (cli === "opencode" ? { model: "anthropic/claude-opus-5" } : { model: undefined }),
  },
  "The key is refused (401)": { verdict: "needs_login", script: () => refuse("401") },
  "Payment is required (402)": { verdict: "usage_limit", script: () => refuse("402") },
  "The quota is spent": { verdict: "usage_limit", script: (cli) => refuse("quota", cli === "qwen" ? AT_ONCE : {}) },
  "A 429 says to come back in three days": {
    verdict: "usage_limit",
    except: { "old-pi": "idle", qwen: "idle" },
    script: () => refuse("rate", THREE_DAYS),
    keys: (cli) => (["old-pi", "qwen"].includes(cli) ? { idle_timeout: "30s" } : {}),
  },
  "A 429 passes after a second": {
    verdict: "success",
    script: refuseOnce,
  },
  "The request is rejected (400)": { verdict: "agent_error", except: { crush: "exit" }, script: () => refuse("400") },
  "The answer is cut off at the output limit": {
    verdict: "truncated",
    except: { gemini: "success", copilot: "success", qwen: "success", crush: "success" },
    script: () => adding({ cutOff: true }, say("Half an ans")),
  },
  "The model says nothing": { verdict: "no_answer", script: () => say("") },
  "The model calls tools past `max_turns`": {
    verdict: "max_turns",
    except: { crush: "timeout" },
    // Each command differs, or the CLI's own loop detector would end the run. Each takes a moment, as a real turn does.
    script: () => (heard) => shell(`sleep 0.3; echo turn ${heard.toolResults.length}`)(heard),
    keys: (cli) => (cli === "crush" ? { timeout: "10s" } : { max_turns: 3 }),
  },
};
