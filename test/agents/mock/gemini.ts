import { type Api, serverSentEvents, TOKENS, texts } from "./api.ts";

const error = (code, status, message, details?) => ({
  status: code,
  body: { error: { code, status, message, details } },
});

/** Google's generateContent, as gemini speaks it. */
export const gemini: Api = {
  path: /:streamGenerateContent$/,

  hear({ systemInstruction, contents, tools = [] }) {
    const parts = contents.filter(({ role }) => role === "user").flatMap((message) => message.parts);
    return {
      system: texts(systemInstruction?.parts).join("\n"),
      user: texts(parts),
      toolResults: parts.flatMap(({ functionResponse }) =>
        functionResponse ? JSON.stringify(functionResponse.response) : [],
      ),
      tools: tools
        .flatMap((tool) => tool.functionDeclarations ?? [])
        .map(({ name, parametersJsonSchema }) => ({ name, parameters: parametersJsonSchema?.properties ?? {} })),
    };
  },

  stream({ text, call }, { id }) {
    const part = call ? { functionCall: { id: `call_${id}`, ...call } } : { text };
    return serverSentEvents([
      {
        candidates: [{ index: 0, content: { role: "model", parts: [part] }, finishReason: "STOP" }],
        usageMetadata: {
          promptTokenCount: TOKENS.input,
          candidatesTokenCount: TOKENS.output,
          totalTokenCount: TOKENS.input + TOKENS.output,
        },
      },
    ]);
  },

  refusals: {
    401: error(401, "UNAUTHENTICATED", "API key not valid."),
    quota: error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", [
      {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }],
      },
    ]),
  },
};
