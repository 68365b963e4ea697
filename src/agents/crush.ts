import type { Adapter } from "./adapter.ts";
import { option, positional } from "./arguments.ts";

/** crush has no event stream: its stdout is the answer, and its stderr tells why it exited non-zero. */
export const crush: Adapter = {
  executable: "crush",
  turns: "none",
  spend: "none",
  systemPrompt: false,
  withoutAutoAccept: "crush runs every tool without asking all the same",
  billingVariables: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"],
  login: "crush login",

  invoke: (request) => ({ args: ["run", "--quiet", ...option("--model", request.model), ...request.extraArgs] }),
  promptArgs: positional,
};
