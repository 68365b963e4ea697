import { type Api, serverSentEvents, texts } from "./api.ts";

const error = (status, type, code, message) => ({ status, body: { error: { type, code, message } } });

/** OpenAI Chat Completions, as opencode, pi, crush, copilot and qwen speak it. */
export const chat: Api = {
  path: /\/chat\/completions$/,

  hear({ messages, tools = [] }) {
    const from = (...roles) => messages.filter(({ role }) => roles.includes(role)).map(({ content }) => texts(content));
    return {
      system: from("system", "developer").flat().join("\n"),
      user: from("user").flat(),
      toolResults: from("tool").map((parts) => parts.join("\n")),
      tools: tools.map(({ function: { name, parameters } }) => ({ name, parameters: parameters?.properties ?? {} })),
    };
  },

  stream({ text, call, cutOff, filtered, reason, dropped, usage }, { id, model }) {
    const chunk = (choice) => ({
      id: `chat_${id}`,
      object: "chat.completion.chunk",
      created: 1,
      model,
      choices: [{ index: 0, ...choice }],
    });
    const invocation = call && { name: call.name, arguments: JSON.stringify(call.args) };
    const calls = call && [{ index: 0, id: `call_${id}`, type: "function", function: invocation }];
    const input = usage.input + usage.cached + usage.cacheWrite;
    const output = usage.output + usage.thinking;
    const counts = {
      prompt_tokens: input,
      prompt_tokens_details: { cached_tokens: usage.cached },
      completion_tokens: output,
      completion_tokens_details: { reasoning_tokens: usage.thinking },
      total_tokens: input + output,
    };
    const finish_reason = reason ?? (filtered ? "content_filter" : cutOff ? "length" : call ? "tool_calls" : "stop");
    const events = [
      ...[text !== undefined && { content: text }, calls && { tool_calls: calls }]
        .filter(Boolean)
        .map((delta) => chunk({ delta: { role: "assistant", ...delta }, finish_reason: null })),
      { ...chunk({ delta: {}, finish_reason }), usage: counts },
    ];
    if (dropped) return serverSentEvents(events.slice(0, -1));
    return `${serverSentEvents(events)}data: [DONE]\n\n`;
  },

  refusals: {
    400: error(400, "invalid_request_error", "invalid_value", "The mock model does not like this request."),
    401: error(401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
    402: error(402, "invalid_request_error", "invalid_request_error", "Payment is required."),
    rate: error(429, "requests", "rate_limit_exceeded", "Rate limit exceeded."),
    context: error(
      400,
      "invalid_request_error",
      "context_length_exceeded",
      "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens.",
    ),
    quota: error(429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
  },
};
