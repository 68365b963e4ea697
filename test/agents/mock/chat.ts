import { type Api, serverSentEvents, TOKENS, texts } from "./api.ts";

const error = (status, type, code, message) => ({ status, body: { error: { type, code, message } } });

/** OpenAI Chat Completions, as opencode, pi and crush speak it. */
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

  stream({ text, call }, { id, model }) {
    const chunk = (choice) => ({
      id: `chat_${id}`,
      object: "chat.completion.chunk",
      created: 1,
      model,
      choices: [{ index: 0, ...choice }],
    });
    const invocation = call && { name: call.name, arguments: JSON.stringify(call.args) };
    const said = call
      ? { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: invocation }] }
      : { content: text };
    const usage = {
      prompt_tokens: TOKENS.input,
      completion_tokens: TOKENS.output,
      total_tokens: TOKENS.input + TOKENS.output,
    };
    const events = [
      chunk({ delta: { role: "assistant", ...said }, finish_reason: null }),
      { ...chunk({ delta: {}, finish_reason: call ? "tool_calls" : "stop" }), usage },
    ];
    return `${serverSentEvents(events)}data: [DONE]\n\n`;
  },

  refusals: {
    401: error(401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
    quota: error(429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
  },
};
