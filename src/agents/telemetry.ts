/** gemini, qwen and copilot tell of each call to the model only in their OpenTelemetry, which they can write to a file. */
import type { Environment } from "../platform/executable.ts";
import type { AgentEvent, Json, Request } from "./adapter.ts";
import { hasFlag } from "./arguments.ts";
import { list, text } from "./json.ts";
import { readSettings } from "./settings.ts";
import { tokens } from "./tokens.ts";

export const telemetryFile = ({ sideFolder }: Request): string => `${sideFolder}/logs/telemetry.json`;

/**
 * For gemini and its fork qwen, whose settings `files` are listed strongest first. There are no variables where they would
 * displace the user's own telemetry, or where the CLI's own sandbox would keep it from the file.
 */
export function telemetryOn(prefix: "GEMINI" | "QWEN", request: Request, files: string[]): Environment {
  const settings = files.map((path) => readSettings(path));
  const isOn = (variable: string, pick: (file: Json) => unknown): boolean => {
    const value = request.env[variable] || settings.map((file) => file && pick(file)).find((set) => set !== undefined);
    return !!value && value !== "false" && value !== "0";
  };
  if (isOn(`${prefix}_TELEMETRY_ENABLED`, (file) => file.telemetry?.enabled)) return {};
  if (isOn(`${prefix}_SANDBOX`, (file) => file.tools?.sandbox) || hasFlag(request.extraArgs, ["--sandbox", "-s"]))
    return {};
  const values = { ENABLED: "true", TARGET: "local", LOG_PROMPTS: "false", OUTFILE: telemetryFile(request) };
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`${prefix}_TELEMETRY_${name}`, value]));
}

/** From a span's attributes, which have the same names in every CLI. A call that was refused has no usage. */
export function callIn(span: Json): AgentEvent[] {
  const kinds = ["input_tokens", "output_tokens", "cache_read.input_tokens", "cache_creation.input_tokens"];
  const [input, output, read, written] = kinds.map((kind) => span[`gen_ai.usage.${kind}`]);
  const model = text(span["gen_ai.response.model"]) || text(span["gen_ai.request.model"]);
  return input ? [{ type: "call", tokens: tokens(input, output, read, written), model }] : [];
}

export const stopIn = (reasons: Json | undefined): AgentEvent => ({ type: "stop", reason: text(list(reasons).at(-1)) });
