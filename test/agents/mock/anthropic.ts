import { type Api, serverSentEvents, texts } from "./api.ts";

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

  stream({ text, call, cutOff, filtered, reason, dropped, usage }, { id, model }) {
    const blocks = [
      text !== undefined && [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ],
      call && [
        { type: "tool_use", id: `call_${id}`, name: call.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call.args) },
      ],
    ].filter(Boolean);
    // As with the real API, only the last delta has the true count of output.
    const atStart = {
      input_tokens: usage.input,
      cache_read_input_tokens: usage.cached,
      cache_creation_input_tokens: usage.cacheWrite,
      output_tokens: 1,
    };
    const events = [
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage: atStart },
      },
      ...blocks.flatMap(([block, delta], index) => [
        { type: "content_block_start", index, content_block: block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: {
          stop_reason: reason ?? (filtered ? "refusal" : cutOff ? "max_tokens" : call ? "tool_use" : "end_turn"),
        },
        usage: {
          output_tokens: usage.output + usage.thinking,
          output_tokens_details: { thinking_tokens: usage.thinking },
        },
      },
      { type: "message_stop" },
    ];
    return serverSentEvents(dropped ? events.slice(0, -3) : events);
  },

  refusals: {
    400: error(400, "invalid_request_error", "The mock model does not like this request."),
    401: error(401, "authentication_error", "invalid x-api-key"),
    402: error(402, "billing_error", "Payment is required."),
    quota: error(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    rate: error(429, "rate_limit_error", "Rate limit exceeded."),
    context: error(400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum"),
  },
};

/** The headers by which the API tells a subscriber that the limit named `claim` is reached until `resetsAt`. */
export const subscriptionLimit = (claim, resetsAt, more = {}) => ({
  "anthropic-ratelimit-unified-status": "rejected",
  "anthropic-ratelimit-unified-representative-claim": claim,
  "anthropic-ratelimit-unified-reset": String(resetsAt / 1000),
  ...more,
});
