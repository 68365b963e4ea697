import { type Api, serverSentEvents, TOKENS, texts } from "./api.ts";

const error = (status, type, message) => ({ status, body: { type: "error", error: { type, message } } });

/** Anthropic Messages, as claude speaks it. */
export const anthropic: Api = {
  path: /\/messages$/,

  hear({ system, messages, tools = [] }) {
    const contents = messages.filter(({ role }) => role === "user").map(({ content }) => content);
    const results = contents.flat().filter((part) => part.type === "tool_result");
    return {
      system: texts(system).join("\n"),
      user: contents.flatMap(texts),
      toolResults: results.map(({ content }) => texts(content).join("\n")),
      tools: tools.map(({ name, input_schema }) => ({ name, parameters: input_schema?.properties ?? {} })),
    };
  },

  stream({ text, call }, { id, model }) {
    const usage = { input_tokens: TOKENS.input, output_tokens: 0 };
    const block = call
      ? { type: "tool_use", id: `call_${id}`, name: call.name, input: {} }
      : { type: "text", text: "" };
    const delta = call
      ? { type: "input_json_delta", partial_json: JSON.stringify(call.args) }
      : { type: "text_delta", text };
    return serverSentEvents([
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      {
        type: "message_delta",
        delta: { stop_reason: call ? "tool_use" : "end_turn" },
        usage: { output_tokens: TOKENS.output },
      },
      { type: "message_stop" },
    ]);
  },

  refusals: {
    401: error(401, "authentication_error", "invalid x-api-key"),
    quota: error(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
  },
};
