import type { Agent } from "../../agents/invocation.ts";
import { type Fields, readFields } from "../fields.ts";
import { AGENT_KEYS, type ROLE_KEYS } from "../keys.ts";
import { readDerivedAgent } from "./agent.ts";
import type { HarnessContext } from "./context.ts";

/** The agents that take over from `agent`, in turn. What one leaves out comes from `agent`, as for a role. */
export function readFallbacks(
  { values, at }: Fields<typeof ROLE_KEYS>,
  agent: Agent,
  context: HarnessContext,
): Agent[] {
  const { fallback = [] } = values;
  const tables = fallback instanceof Map ? [{ value: fallback, place: at("fallback") }] : fallback;
  if (tables.length > 0 && agent.kind === "command") {
    const message = "a command reports no usage limit and no lost login, so its fallback would never take over";
    context.report.error(at("fallback"), message, "Remove fallback, or use an agent's kind.");
  }
  return tables.map(({ value, place }) => {
    const fields = readFields(AGENT_KEYS, value instanceof Map ? value : undefined, { ...context, place });
    const own = readDerivedAgent("a fallback", fields, agent, context.report);
    if (JSON.stringify(own) === JSON.stringify(agent))
      context.report.error(place, "this fallback is the same agent again", "Give it another harness or model.");
    return own;
  });
}
