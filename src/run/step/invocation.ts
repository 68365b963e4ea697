import { type Agent, type Invocation, invocationOf, type Task, takesSystemPrompt } from "../../agents/invocation.ts";
import { parsePlainToml } from "../../config/document.ts";
import { isEnclosed } from "../../config/model.ts";
import { refuseNewOptions } from "../../prompt/arguments.ts";
import { ownSource } from "../../prompt/own-source.ts";
import { systemPrompt } from "../../prompt/system-prompt.ts";
import type { Allowance, RunPaths } from "../assignment.ts";
import type { PlannedHarness } from "../plan.ts";
import { readPromptSource } from "../prompts.ts";
import { failingAsPrompt } from "../values.ts";

export interface InvocationRequest extends Pick<Task, "runId" | "cwd" | "env" | "prompt" | "resume" | "values"> {
  harness: PlannedHarness;
  agent: Agent;
  allowance: Allowance | null;
  paths: RunPaths;
}

/** What to spawn for an agent, in a real run and a dry one alike. It writes no file: a real run writes its `files`. */
export async function buildInvocation(request: InvocationRequest): Promise<Invocation> {
  const { harness, agent, allowance, paths, ...task } = request;
  const text = await systemPromptFor(harness, agent);
  const systemPrompt = text && takesSystemPrompt(agent) ? { text, path: paths.systemPromptOf(harness.name) } : null;
  // For a CLI that has no system prompt the text goes above the prompt. A session that is resumed has had it.
  if (text && !systemPrompt && task.prompt && task.resume === undefined)
    task.prompt = { path: task.prompt.path, text: `${text.trimEnd()}\n\n${task.prompt.text}`, hasAdditions: true };
  const maxCostUsd = allowance && Math.max(0, allowance.leftUsd);
  const invocation = invocationOf(agent, {
    ...task,
    name: harness.name,
    guarded: harness.guarded,
    systemPrompt,
    maxCostUsd,
    sandboxed: isEnclosed(harness),
    folder: paths.runFolder(task.runId).path,
    sideFolder: paths.runFolder(task.runId).side,
    parseToml: parsePlainToml,
  });
  if (task.prompt && task.prompt !== request.prompt) invocation.files[task.prompt.path] = task.prompt.text;
  const isTemplate = harness.prompt?.isTemplate;
  if (agent.kind === "command" && (agent.hasPlaceholders || isTemplate)) {
    const authored = [...Object.values(harness.params), ...(task.prompt && !isTemplate ? [task.prompt.text] : [])];
    const key = agent.hasPlaceholders ? "argv" : "command";
    failingAsPrompt(key, () => refuseNewOptions(agent.template, invocation.argv, authored));
  }
  return invocation;
}

/** What to append to an agent's system prompt; "" when that is nothing. */
async function systemPromptFor(harness: PlannedHarness, agent: Agent): Promise<string> {
  const path = harness.systemPromptFile;
  return systemPrompt({
    sourceFolder: harness.introspect && takesSystemPrompt(agent) ? await ownSource() : null,
    user: path && readPromptSource(harness, { kind: "file", path }, "system_prompt_file"),
    // A command that stands in for an agent may be no model at all.
    guarded: harness.guarded && agent.kind !== "command",
  });
}
