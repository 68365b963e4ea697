/** An HTTP server on loopback that keeps what it is sent, for as long as the sandbox lasts. */
export function listen(box, respond = () => new Response("ok")) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      requests.push({ method: request.method, headers: request.headers.toJSON(), body: await request.text() });
      return respond();
    },
  });
  box.onDispose(() => void server.stop(true));
  return { url: `http://127.0.0.1:${server.port}/private-path`, requests };
}
