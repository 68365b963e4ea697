/** From what a process printed and how it ended, to a verdict. Pure. */
import type { Adapter, Fault } from "../../agents/adapter.ts";
import { faultOfStop } from "../../agents/faults.ts";
import { abridge, oneLine } from "../../text/plain.ts";
import { agentFailure, failure, SUCCESS, type Verdict } from "../verdict.ts";
import { answerOf, type Tally } from "./tally.ts";

/** The last few lines of some output, as one. */
export function lastWords(output: string): string {
  return abridge(oneLine(output.trim().split(/\n\s*/).slice(-4).join(" ")), 400);
}

/** `exited with status 3: its last words` */
export function describeExit(tally: Tally, exitCode: number | null): string {
  const how = exitCode === null ? "was killed" : `exited with status ${exitCode}`;
  const words = lastWords(tally.stderr) || lastWords(tally.stdout);
  return words ? `${how}: ${words}` : how;
}

/** A `command` is judged by its exit code alone. */
export function judgeCommand(tally: Tally, exitCode: number | null): Verdict {
  return exitCode === 0 ? SUCCESS : failure("exit", describeExit(tally, exitCode));
}

export const missingServer = ({ deadServer }: Tally): Verdict | null =>
  deadServer ? failure("agent_error", `the MCP server "${deadServer}" of mcp_config did not start`) : null;

/** `exitCode` is null when there is none to go by: the agent was killed, or was ended for lingering. */
export function judgeAgent(adapter: Adapter, tally: Tally, exitCode: number | null, allowDenials: boolean): Verdict {
  const missing = missingServer(tally);
  if (missing) return missing;
  const refined = (fault: Fault): Fault =>
    (fault === "agent_error" && exitCode && adapter.exitFault?.(exitCode)) || fault;
  if (tally.error)
    return agentFailure(refined(tally.error.fault), tally.error.message || "the agent reported an error");

  if (exitCode !== 0 && !(exitCode === null && tally.ended)) {
    const fault = refined(tally.lastComplaint?.fault ?? "agent_error");
    return fault === "agent_error" ? judgeCommand(tally, exitCode) : agentFailure(fault, describeExit(tally, exitCode));
  }
  if (tally.denied.length > 0 && !allowDenials) {
    const advice =
      "See in its log why it tried. If the job needs that, allow it; if it can do without, set allow_denials";
    return failure("denied", `it was denied ${oneLine(tally.denied.join("; "))}. ${advice}`);
  }
  if (tally.awaited) return failure("truncated", `it exited while waiting for ${tally.awaited}`);
  const stop = faultOfStop(tally.stopReason);
  if (stop) return failure(stop.fault, stop.message);
  // What it said before a tool call only announced that call.
  if (answerOf(tally) === "" || tally.isSilent) return failure("no_answer", "it ended without an answer");
  if (tally.structured && !tally.ended) return failure("truncated", "its output stopped before the final event");
  return SUCCESS;
}
