import type { Agent } from "../../agents/invocation.ts";
import type { Table } from "../document.ts";
import { readFields } from "../fields.ts";
import { LOOP_KEYS, ROLE_KEYS } from "../keys.ts";
import type { Loop, Role } from "../model.ts";
import type { Place, Report } from "../problem.ts";
import { checkAccess, readDerivedAgent } from "./agent.ts";
import type { HarnessContext } from "./context.ts";
import { readFallbacks } from "./fallback.ts";
import { readPromptSource } from "./prompt.ts";

type LineUp = Pick<Role, "agent" | "fallbacks">;

export function readLoop(table: Table, parent: LineUp, context: HarnessContext): Loop {
  const { values, at } = readFields(LOOP_KEYS, table, context);
  for (const key of ["allowed_paths", "forbidden_paths"] as const)
    checkGlobs(key, values[key], at(key), context.report);
  if (values.allowed_paths?.length === 0) {
    context.report.error(
      at("allowed_paths"),
      "allowed_paths is empty, so any change would be out of scope",
      "Add a glob, or remove the key.",
    );
  }
  const role = (name: "implement" | "verify" | "orchestrate"): Role => {
    const own = values[name];
    return readRole(own instanceof Map ? own : undefined, parent, { ...context, place: at(name) });
  };
  return {
    maxTicks: values.max_ticks,
    allowedPaths: values.allowed_paths ?? null,
    forbiddenPaths: values.forbidden_paths ?? [],
    maxFiles: values.max_files ?? null,
    maxLines: values.max_lines ?? null,
    implement: role("implement"),
    verify: role("verify"),
    orchestrate: values.orchestrate === false ? null : role("orchestrate"),
  };
}

export function checkGlobs(key: string, globs: string[] | undefined, place: Place, report: Report): void {
  const odd = globs?.find((glob) => /^[/~!]|(^|\/)\.\.(\/|$)|[{}]/.test(glob));
  const remedy = "Write each glob relative to the workdir, with *, ** and ? only.";
  if (odd) report.error(place, `${key} cannot match "${odd}"`, remedy);
}

/** A role that keeps the harness's kind of agent keeps its fallbacks too. */
function readRole(table: Table | undefined, parent: LineUp, context: HarnessContext): Role {
  const fields = readFields(ROLE_KEYS, table, context);
  const agent = readDerivedAgent("a role", fields, parent.agent, context.report);
  const inherits = !fields.has("fallback") && agent.kind === parent.agent.kind;
  const { allowedTools, mcpConfig } = agent;
  const narrowed = (fallback: Agent): Agent => {
    const own = {
      ...fallback,
      ...(fields.has("allowed_tools") && { allowedTools }),
      ...(fields.has("mcp_config") && { mcpConfig }),
    };
    if (fields.has("allowed_tools") || fields.has("mcp_config")) checkAccess(own, fields, context.report);
    return own;
  };
  const fallbacks = inherits ? parent.fallbacks.map(narrowed) : readFallbacks(fields, agent, context);
  return { agent, fallbacks, instructions: readPromptSource(fields, context) };
}
