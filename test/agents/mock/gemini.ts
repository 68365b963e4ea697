import { type Api, serverSentEvents, texts } from "./api.ts";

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

  stream({ text, call, cutOff, filtered, reason, dropped, usage }, { id }) {
    const parts = [text !== undefined && { text }, call && { functionCall: { id: `call_${id}`, ...call } }].filter(
      Boolean,
    );
    const input = usage.input + usage.cached + usage.cacheWrite;
    const finishReason = dropped ? undefined : (reason ?? (filtered ? "SAFETY" : cutOff ? "MAX_TOKENS" : "STOP"));
    return serverSentEvents([
      {
        candidates: [{ index: 0, content: { role: "model", parts }, finishReason }],
        usageMetadata: {
          promptTokenCount: input,
          cachedContentTokenCount: usage.cached,
          candidatesTokenCount: usage.output,
          thoughtsTokenCount: usage.thinking,
          totalTokenCount: input + usage.output + usage.thinking,
        },
      },
    ]);
  },

  refusals: {
    400: error(400, "INVALID_ARGUMENT", "The mock model does not like this request."),
    402: error(402, "FAILED_PRECONDITION", "Payment is required."),
    rate: (seconds) =>
      error(429, "RESOURCE_EXHAUSTED", "Rate limit exceeded.", [
        { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: `${seconds}s` },
      ]),
    context: error(400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed."),
    401: error(401, "UNAUTHENTICATED", "API key not valid."),
    quota: error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", [
      {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }],
      },
    ]),
  },
};

/** The same in an envelope, as gemini speaks it on a Google login. */
export const codeAssist: Api = {
  ...gemini,
  path: /^\/v1internal:streamGenerateContent$/,
  hear: ({ request }) => gemini.hear(request),
  stream: (answer, request) => gemini.stream(answer, request).replace(/^data: (.*)/, 'data: {"response":$1}'),
};
