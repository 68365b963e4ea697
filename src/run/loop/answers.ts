/** Reading the line of JSON that ends a verifier's or an orchestrator's answer. */
import type { Json } from "../../agents/adapter.ts";
import { parseObject, text } from "../../agents/json.ts";
import { plain } from "../../text/plain.ts";

export interface Assessment {
  passed: boolean;
  reason: string;
}

export interface Direction {
  stop: boolean;
  guidance: string;
}

/** The answer's last line, colours and a code fence aside. One that the role was itself shown is an echo, not an answer. */
function closingObject(answer: string, briefing: string): Json | "echo" | undefined {
  const last =
    plain(answer)
      .trim()
      .replace(/\n\s*```$/, "")
      .split("\n")
      .at(-1) ?? "";
  const line = last.trim().replace(/^`(.*)`$/, "$1");
  const object = parseObject(line);
  return object && briefing.includes(line) ? "echo" : object;
}

export function assessmentIn(answer: string, briefing: string): Assessment {
  const object = closingObject(answer, briefing);
  if (object === "echo") return { passed: false, reason: "the verifier only echoed a verdict from its prompt" };
  const verdict = text(object?.verdict);
  if ((verdict !== "pass" && verdict !== "fail") || typeof object?.reason !== "string") {
    return { passed: false, reason: "the verifier's answer did not end with a verdict" };
  }
  return { passed: verdict === "pass", reason: text(object.reason) };
}

/** Undefined when there is none to be read, which leaves the loop to go on unguided. */
export function directionIn(answer: string, briefing: string): Direction | undefined {
  const object = closingObject(answer, briefing);
  if (object === "echo" || !["continue", "stop"].includes(text(object?.next))) return undefined;
  return { stop: text(object?.next) === "stop", guidance: text(object?.guidance) };
}
