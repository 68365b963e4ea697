/** An HTTP server on loopback that keeps what it is sent, for as long as the sandbox lasts. `respond` gets each request. */
export function listen(box, respond = () => new Response("ok"), port = 0) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port,
    async fetch(request) {
      const { method, url } = request;
      requests.push({ method, url, headers: request.headers.toJSON(), body: await request.text(), at: Date.now() });
      return respond(requests.at(-1));
    },
  });
  box.onDispose(() => void server.stop(true));
  return { url: `http://127.0.0.1:${server.port}/private-path`, requests };
}
