import type { Agent } from "../agents/invocation.ts";
import { needsOf } from "../agents/own-needs.ts";
import { parsePlainToml } from "../config/document.ts";
import type { Environment } from "../platform/executable.ts";
import { mayOnlyRead, type PolicyRequest, policyFor } from "./policy.ts";
import { variablesInside } from "./variables.ts";
import type { Policy } from "./wrapper/job.ts";

export type PreviewRequest = Omit<PolicyRequest, "needs" | "readOnly" | "given"> & { agent: Agent; role?: string };

/** The policy of an agent's step outside any run, and its variables. It writes nothing. */
export async function previewPolicy(request: PreviewRequest): Promise<{ policy: Policy; env: Environment }> {
  const { harness, agent, cwd } = request;
  const needs = needsOf(agent, request.env, cwd, parsePlainToml);
  const env = variablesInside(harness, request.env, needs);
  return {
    env,
    policy: await policyFor({ ...request, env, needs, readOnly: mayOnlyRead(agent, request.role), given: [] }),
  };
}
