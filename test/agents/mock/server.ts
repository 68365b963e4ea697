/**
 * The mock model: a process of its own, inside a test's network namespace. It decides nothing. Each request goes to the
 * test over IPC as `{ id, heard }`, and the test sends back `{ id, reply }`.
 */
import type { Heard, Reply } from "./api.ts";
import { respond } from "./respond.ts";

const waiting: ((reply: Reply) => void)[] = [];
const askTest = (heard: Heard) =>
  new Promise<Reply>((resolve) => process.send({ id: waiting.push(resolve) - 1, heard }));

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  idleTimeout: 0,
  fetch: (request) => respond(request, askTest),
});
process.on("message", ({ id, reply }) => waiting[id](reply));
process.on("disconnect", () => process.exit());
process.send({ url: server.url.origin });
