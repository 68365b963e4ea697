import { type Adapter, type AgentEvent, type Json, PROVIDER_KEYS } from "./adapter.ts";
import { hasFlag, option, positional } from "./arguments.ts";
import { faultOfStop } from "./faults.ts";
import { list, parseObject, sum, text } from "./json.ts";
import { isNone, tokens } from "./tokens.ts";

/** With these the user needs crush's own data folder, or its log goes elsewhere. */
const OWN_DATA = ["--data-dir", "-D", "--continue", "-C", "--session", "-s", "--verbose", "-v"];
/** crush allows the model this much for a title, so a title is often cut off. */
const TITLE_TOKENS = 40;
const TEXT_OR_CALL = /"(content|text)": ?"[^"]|"(tool_calls|tool_use|functionCall|function_call)"/;
const SILENCE: AgentEvent = { type: "error", fault: "no_answer", message: "it ended without an answer" };

/** crush has no event stream: its stdout is the answer, and its stderr tells why it exited non-zero. */
export const crush: Adapter = {
  executable: "crush",
  turns: "none",
  spend: "tokens",
  systemPrompt: false,
  honours: [],
  withoutAutoAccept: "crush runs every tool without asking all the same",
  billingVariables: PROVIDER_KEYS,
  login: "crush login",

  invoke: ({ model, extraArgs, sideFolder }) => ({
    args: [
      ...["run", "--quiet", ...option("--model", model)],
      // Its database keeps the tokens of the last call alone. Its debug log has each response as the API sent it.
      ...(hasFlag(extraArgs, OWN_DATA) ? [] : ["--debug", "--data-dir", sideFolder]),
      ...extraArgs,
    ],
  }),
  promptArgs: positional,

  readSide({ msg, body }) {
    if (text(msg) !== "HTTP Response") return [];
    const chunks = [...text(body).matchAll(/^data: ?(.*)/gm)].map(([, data = ""]) => parseObject(data) ?? {});
    const { reason, call } = responseIn(chunks.map((chunk) => chunk.message ?? chunk.response ?? chunk));
    const events: AgentEvent[] = isNone(call.tokens) ? [] : [call];
    // crush takes a stream that breaks off for a whole answer. One that ends in an error it retries, or exits on.
    const last = chunks.at(-1);
    if (!reason && last && !last.error && !last.response?.error)
      return [...events, { type: "stop", reason: "its stream broke off" }];
    const fault = faultOfStop(reason || undefined)?.fault;
    // Some providers tell no usage. They send about one token to a chunk.
    if (fault === "truncated" && (call.tokens.output || chunks.length / 2) <= TITLE_TOKENS) return events;
    // The title may come after the answer, so a good reason is not passed on. crush stops at a bad one.
    if (fault) return [...events, { type: "stop", reason }];
    return reason && !TEXT_OR_CALL.test(text(body)) ? [...events, SILENCE] : events;
  },
};

/** Reads a streamed response of Anthropic's API, Google's, or either of OpenAI's. */
function responseIn(chunks: Json[]): { reason: string; call: Extract<AgentEvent, { type: "call" }> } {
  const last = (pick: (chunk: Json) => unknown): string => chunks.map(pick).map(text).findLast(Boolean) ?? "";
  const usage: Json = Object.assign({}, ...chunks.map((chunk) => chunk.usage ?? chunk.usageMetadata));
  const { cache_read_input_tokens: read, cache_creation_input_tokens: written } = usage;
  const used = tokens(
    sum(usage.prompt_tokens ?? usage.promptTokenCount ?? sum(usage.input_tokens, read, written)),
    sum(usage.completion_tokens ?? usage.output_tokens ?? usage.candidatesTokenCount, usage.thoughtsTokenCount),
    read ?? (usage.prompt_tokens_details ?? usage.input_tokens_details)?.cached_tokens ?? usage.cachedContentTokenCount,
    written,
  );
  const reason = last(({ choices, candidates, delta, incomplete_details, status }) => {
    const [choice] = list(choices ?? candidates);
    const ofResponses = incomplete_details?.reason ?? (text(status) === "completed" && status);
    return choice?.finish_reason ?? choice?.finishReason ?? delta?.stop_reason ?? ofResponses;
  });
  return { reason, call: { type: "call", tokens: used, model: last((chunk) => chunk.model ?? chunk.modelVersion) } };
}
