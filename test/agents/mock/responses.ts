import { type Api, serverSentEvents, TOKENS, texts } from "./api.ts";
import { chat } from "./chat.ts";

/** OpenAI Responses, as codex speaks it. */
export const responses: Api = {
  path: /\/responses$/,

  hear({ instructions, input, tools }) {
    const from = (...roles) =>
      input.filter(({ role }) => roles.includes(role)).flatMap(({ content }) => texts(content));
    // For its built-in models codex lists the tools as an input item instead.
    const offered = tools ?? input.find(({ type }) => type === "additional_tools")?.tools ?? [];
    return {
      system: [...texts(instructions), ...from("system", "developer")].join("\n"),
      user: from("user"),
      toolResults: input
        .filter(({ type }) => type === "function_call_output")
        .map(({ output }) => texts(output).join("\n")),
      tools: offered
        .flatMap((tool) => tool.tools ?? tool)
        .map(({ name, type, parameters }) => ({ name: name ?? type, parameters: parameters?.properties ?? {} })),
    };
  },

  stream({ text, call }, { id, model }) {
    const item = call
      ? {
          type: "function_call",
          id: `item_${id}`,
          call_id: `call_${id}`,
          name: call.name,
          arguments: JSON.stringify(call.args),
        }
      : { type: "message", id: `item_${id}`, role: "assistant", content: [{ type: "output_text", text }] };
    const response = { id: `resp_${id}`, object: "response", model };
    const usage = {
      input_tokens: TOKENS.input,
      output_tokens: TOKENS.output,
      total_tokens: TOKENS.input + TOKENS.output,
    };
    return serverSentEvents([
      { type: "response.created", response },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { ...response, status: "completed", output: [item], usage } },
    ]);
  },

  refusals: {
    401: chat.refusals[401],
    quota: {
      status: 429,
      body: {
        error: {
          type: "usage_limit_reached",
          message: "The usage limit has been reached",
          plan_type: "plus",
          resets_at: Math.round(Date.now() / 1000) + 2 * 86_400,
        },
      },
    },
  },
};
