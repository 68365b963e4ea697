/**
 * The mock model and the vendors' hosts: a process of its own, inside a test's network namespace. It decides nothing.
 * Each request goes to the test over IPC as `{ id, heard }` or `{ id, visit }`, and the test sends back `{ id, reply }`.
 */
import { serveProxy } from "./proxy.ts";
import { respond } from "./respond.ts";

const waiting: ((reply) => void)[] = [];
const askTest = (question) => new Promise((resolve) => process.send({ id: waiting.push(resolve) - 1, ...question }));
const askModel = (request: Request) => respond(request, (heard) => askTest({ heard }));

async function askVendor(request: Request): Promise<Response> {
  const { url, method, headers } = request;
  const bytes = await request.bytes();
  const body = Buffer.from(
    headers.get("content-encoding") === "zstd" ? Bun.zstdDecompressSync(bytes) : bytes,
  ).toString();
  const { hostname: host, pathname: path } = new URL(url);
  const bearer = headers.get("authorization")?.replace("Bearer ", "") ?? "";
  const decision = await askTest({ visit: { host, method, path, bearer, body } });
  return decision
    ? Response.json(decision.body, { status: decision.status })
    : askModel(new Request(url, { method, body }));
}

const [certificates] = process.argv.slice(2);
const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: askModel });
process.on("message", ({ id, reply }) => waiting[id](reply));
process.on("disconnect", () => process.exit());
process.send({ url: server.url.origin, proxy: certificates && (await serveProxy(certificates, askVendor)) });
