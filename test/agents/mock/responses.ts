import { type Api, serverSentEvents, texts } from "./api.ts";
import { chat } from "./chat.ts";

/** OpenAI Responses, as codex speaks it, and pi and opencode on a ChatGPT login. */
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

  stream({ text, call, cutOff, filtered, reason, dropped, usage }, { id, model }) {
    const output = [
      text !== undefined && {
        type: "message",
        id: `text_${id}`,
        role: "assistant",
        content: [{ type: "output_text", text }],
      },
      call && {
        type: "function_call",
        id: `item_${id}`,
        call_id: `call_${id}`,
        namespace: call.namespace,
        name: call.name,
        arguments: JSON.stringify(call.args),
      },
    ].filter(Boolean);
    const response = { id: `resp_${id}`, object: "response", model };
    const counts = {
      input_tokens: usage.input + usage.cached + usage.cacheWrite,
      input_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: usage.cacheWrite },
      output_tokens: usage.output + usage.thinking,
      output_tokens_details: { reasoning_tokens: usage.thinking },
      total_tokens: Object.values(usage).reduce((sum, each) => sum + each),
    };
    const why = reason ?? (filtered ? "content_filter" : cutOff && "max_output_tokens");
    const ending = why ? { status: "incomplete", incomplete_details: { reason: why } } : { status: "completed" };
    const events = [
      { type: "response.created", response },
      ...output.flatMap(eventsOfItem),
      { type: `response.${ending.status}`, response: { ...response, ...ending, output, usage: counts } },
    ];
    return serverSentEvents(dropped ? events.slice(0, -1) : events);
  },

  refusals: {
    ...chat.refusals,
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

/** opencode takes an item only when it was announced, and a text only from its deltas. */
function eventsOfItem(item, output_index) {
  const empty = item.content ? { content: [] } : { arguments: "" };
  const place = { item_id: item.id, output_index, content_index: 0 };
  return [
    { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
    ...(item.content ?? []).map(({ text }) => ({ type: "response.output_text.delta", ...place, delta: text })),
    { type: "response.output_item.done", output_index, item: { ...item, status: "completed" } },
  ];
}
