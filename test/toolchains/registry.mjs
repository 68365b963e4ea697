/** `node registry.mjs FOLDER PORT` serves files as every kind of registry does, and lists each that it sent in FOLDER.log. */
import { appendFileSync, existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

const [folder, port] = process.argv.slice(2);

createServer((request, response) => {
  const name = decodeURIComponent(new URL(request.url, "http://localhost").pathname);
  const path = join(folder, name, name.endsWith("/") ? "index.html" : "");
  if (!existsSync(path) || !statSync(path).isFile()) return response.writeHead(404).end();
  appendFileSync(`${folder}.log`, `${name}\n`);
  response.writeHead(200, { "content-type": path.endsWith(".html") ? "text/html" : "application/json" });
  response.end(readFileSync(path));
}).listen(Number(port), "127.0.0.1", () => appendFileSync(`${folder}.log`, ""));
