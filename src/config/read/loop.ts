import type { Agent } from "../../agents/invocation.ts";
import type { Table } from "../document.ts";
import { readFields } from "../fields.ts";
import { LOOP_KEYS, ROLE_KEYS } from "../keys.ts";
import type { Loop, Role } from "../model.ts";
import { checkAgent, type HarnessContext, readAgent, readPromptSource } from "./agent.ts";

export function readLoop(table: Table, agent: Agent, context: HarnessContext): Loop {
  const { values, at } = readFields(LOOP_KEYS, table, context);
  for (const key of ["allowed_paths", "forbidden_paths"] as const) {
    const odd = values[key]?.find((glob) => /^[/~!]|(^|\/)\.\.(\/|$)|[{}]/.test(glob));
    if (odd) {
      const remedy = "Write each glob relative to the workdir, with *, ** and ? only.";
      context.report.error(at(key), `${key} cannot match "${odd}"`, remedy);
    }
  }
  if (values.allowed_paths?.length === 0) {
    context.report.error(
      at("allowed_paths"),
      "allowed_paths is empty, so any change would be out of scope",
      "Add a glob, or remove the key.",
    );
  }
  const role = (name: "implement" | "verify" | "orchestrate"): Role => {
    const own = values[name];
    return readRole(own instanceof Map ? own : undefined, agent, { ...context, place: at(name) });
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

function readRole(table: Table | undefined, parent: Agent, context: HarnessContext): Role {
  const { report } = context;
  const fields = readFields(ROLE_KEYS, table, context);
  const kind = fields.values.harness ?? (fields.has("command") ? "command" : parent.kind);
  if (kind === "generic") {
    report.error(fields.at("harness"), "a role cannot be of the generic kind", "Use an agent's kind, or command.");
    return { agent: parent, instructions: null };
  }
  const agent = readAgent(kind, fields, report, parent);
  checkAgent(agent, fields, report);
  return { agent, instructions: readPromptSource(fields, context) };
}
