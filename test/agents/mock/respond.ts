import { anthropic } from "./anthropic.ts";
import { type Heard, type Reply, TOKENS } from "./api.ts";
import { chat } from "./chat.ts";
import { codeAssist, gemini } from "./gemini.ts";
import { replyTo } from "./mcp.mjs";
import { responses } from "./responses.ts";

const APIS = [anthropic, chat, codeAssist, gemini, responses];
let lastId = 0;

/** Answers a request to the mock model with what `answer` decides, in the API that was called. */
export async function respond(request: Request, answer: (heard: Heard) => Reply | Promise<Reply>): Promise<Response> {
  const { pathname } = new URL(request.url);
  if (pathname === "/mcp") return remoteMcp(request);
  const api = APIS.find(({ path }) => path.test(pathname));
  if (!api) return Response.json({ error: { message: `The mock model has no ${pathname}` } }, { status: 404 });

  const id = ++lastId;
  const body = await request.json();
  // Google names the model in the path.
  const model = body.model ?? /models\/([^:]+)/.exec(pathname)?.[1];
  const reply = await answer({ model, ...api.hear(body) });

  if ("refuse" in reply) {
    // Left to their own backoff, some CLIs retry a 429 for over a minute.
    const headers = { "retry-after": "1", ...reply.headers };
    const refusal = typeof reply.refuse === "string" ? api.refusals[reply.refuse] : reply.refuse;
    const { body, status } = typeof refusal === "function" ? refusal(headers["retry-after"]) : refusal;
    return Response.json(body, { status, headers });
  }
  return new Response(api.stream({ ...reply, usage: { ...TOKENS, ...reply.usage } }, { id, model }), {
    headers: { "content-type": "text/event-stream", ...reply.headers },
  });
}

/** Tells the word that it is sent in a header. */
async function remoteMcp(request: Request): Promise<Response> {
  if (request.method !== "POST") return new Response(null, { status: 405 });
  const reply = replyTo(await request.json(), request.headers.get("x-word"));
  return reply ? Response.json(reply) : new Response(null, { status: 202 });
}
