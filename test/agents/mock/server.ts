/**
 * The mock model: a process of its own, inside a test's network namespace. It decides nothing. Each request goes to the
 * test over IPC as `{ id, heard }`, and the test sends back `{ id, reply }`.
 */
import { anthropic } from "./anthropic.ts";
import { type Reply, TOKENS } from "./api.ts";
import { chat } from "./chat.ts";
import { gemini } from "./gemini.ts";
import { replyTo } from "./mcp.mjs";
import { responses } from "./responses.ts";

const APIS = [anthropic, chat, gemini, responses];
const waiting = new Map<number, (reply: Reply) => void>();
let lastId = 0;

async function respond(request: Request): Promise<Response> {
  const { pathname } = new URL(request.url);
  if (pathname === "/mcp") return remoteMcp(request);
  const api = APIS.find(({ path }) => path.test(pathname));
  if (!api) return Response.json({ error: { message: `The mock model has no ${pathname}` } }, { status: 404 });

  const id = ++lastId;
  const body = await request.json();
  // Google names the model in the path.
  const model = body.model ?? /models\/([^:]+)/.exec(pathname)?.[1];
  const reply = await new Promise<Reply>((resolve) => {
    waiting.set(id, resolve);
    process.send({ id, heard: { model, ...api.hear(body) } });
  });
  waiting.delete(id);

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

const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: respond });
process.on("message", ({ id, reply }) => waiting.get(id)(reply));
process.on("disconnect", () => process.exit());
process.send({ url: server.url.origin });
