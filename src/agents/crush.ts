import { type Adapter, PROVIDER_KEYS } from "./adapter.ts";
import { option, positional } from "./arguments.ts";

/** crush has no event stream: its stdout is the answer, and its stderr tells why it exited non-zero. */
export const crush: Adapter = {
  executable: "crush",
  turns: "none",
  spend: "none",
  systemPrompt: false,
  honours: [],
  withoutAutoAccept: "crush runs every tool without asking all the same",
  billingVariables: PROVIDER_KEYS,
  login: "crush login",

  invoke: (request) => ({ args: ["run", "--quiet", ...option("--model", request.model), ...request.extraArgs] }),
  promptArgs: positional,
};
