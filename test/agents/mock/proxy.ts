/** Stands in for the internet: an HTTPS proxy that leads every host to one server, under a certificate of its own. */
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";

/** `folder` has that certificate and its key. Returns the proxy's URL. */
export async function serveProxy(folder: string, fetch: (request: Request) => Promise<Response>): Promise<string> {
  const [cert, key] = ["server.pem", "server.key"].map((name) => readFileSync(join(folder, name), "utf8"));
  const site = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, tls: { cert, key }, fetch });
  const proxy = createServer((client) => {
    client.on("error", () => {});
    client.once("data", (head) => {
      if (!head.toString().startsWith("CONNECT ")) return client.end("HTTP/1.1 405 Only HTTPS\r\n\r\n");
      const tunnel = connect(site.port, "127.0.0.1").on("error", () => client.destroy());
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(tunnel).pipe(client);
    });
  });
  await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  return `http://127.0.0.1:${proxy.address().port}`;
}
