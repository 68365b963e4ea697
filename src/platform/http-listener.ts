/** HTTP on a TCP port, for clients that are not trusted: the memory and the time that they can take up are bounded. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createTlsServer, type Server as TlsServer } from "node:https";
import type { Socket } from "node:net";
import { SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import { MIB } from "./files.ts";
import { waitAtMost } from "./wait.ts";

const MOST_CONNECTIONS = 256;
/** Of all the bodies that are being read at once. */
const MOST_BUFFERED = 64 * MIB;

const BOUNDS = {
  maxHeaderSize: 16 * 1024,
  handshakeTimeout: 10 * SECOND,
  headersTimeout: 10 * SECOND,
  requestTimeout: 30 * SECOND,
  keepAliveTimeout: 5 * SECOND,
  connectionsCheckingInterval: 2 * SECOND,
};

export interface Certificate {
  cert: string;
  key: string;
}

export interface HttpRequest {
  method: string;
  /** Without the query. */
  path: string;
  /** By its name in lower case. */
  header(name: string): string | undefined;
  /** Never settles for a client that goes away first. "no room": too much is being read already. */
  body(limit: number): Promise<Buffer | "too large" | "no room">;
}

/** With `text`, the headers say its type. */
export type HttpAnswer = { status: number; headers?: Record<string, string> } & ({ json: object } | { text: string });

/** It must not reject. */
export type HttpHandler = (request: HttpRequest) => Promise<HttpAnswer>;

export interface HttpListener {
  /** For a listener that was opened with a certificate. When this throws, the earlier certificate stays. */
  renew(certificate: Certificate): void;
  /** Frees the port at once, and resolves when the requests under way have been answered or have had their time. */
  close(): Promise<void>;
}

/** Rejects when the address cannot be had, or the certificate cannot be used. */
export async function listenOnPort(
  { host, port }: { host: string; port: number },
  certificate: Certificate | null,
  handler: HttpHandler,
): Promise<HttpListener> {
  const buffered = { bytes: 0 };
  const respond = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    request.on("error", () => {});
    const { status, headers, ...body } = await handler({
      method: request.method ?? "",
      path: request.url?.split("?")[0] ?? "",
      header: (name) => (Object.hasOwn(request.headers, name) ? String(request.headers[name]) : undefined),
      body: (limit) => readBody(request, limit, buffered),
    });
    // A listener that has been closed takes no further request on a connection that is still open.
    const closing = server.listening ? {} : { connection: "close" };
    response.writeHead(status, { "content-type": "application/json", ...headers, ...closing });
    response.end("text" in body ? body.text : `${JSON.stringify(body.json)}\n`);
  };
  const server: Server | TlsServer = certificate
    ? createTlsServer({ ...BOUNDS, ...checked(certificate) }, respond)
    : createServer(BOUNDS, respond);
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => admit(socket as Socket, sockets));
  await once(server.listen(port, host), "listening");
  // A connection that could not be accepted is the client's to try again.
  server.on("error", () => {});
  return {
    renew: (fresh) => (server as TlsServer).setSecureContext(checked(fresh)),
    async close() {
      await waitAtMost(BOUNDS.requestTimeout, new Promise((resolve) => server.close(resolve)));
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** The oldest connection makes way, so that clients which only hold theirs open cannot lock the others out. */
function admit(socket: Socket, sockets: Set<Socket>): void {
  const [oldest] = sockets;
  if (oldest && sockets.size >= MOST_CONNECTIONS) {
    sockets.delete(oldest);
    oldest.destroy();
  }
  sockets.add(socket);
  socket.once("close", () => sockets.delete(socket));
}

/** After a refusal the rest of the body is read and dropped, within the request's time, so that the client hears the refusal. */
function readBody(
  request: IncomingMessage,
  limit: number,
  buffered: { bytes: number },
): ReturnType<HttpRequest["body"]> {
  if (Number(request.headers["content-length"]) > limit) return Promise.resolve("too large");
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const release = (): void => {
      request.off("data", take).off("end", finish);
      buffered.bytes -= size;
      size = 0;
      chunks.length = 0;
    };
    const take = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      buffered.bytes += chunk.length;
      if (size <= limit && buffered.bytes <= MOST_BUFFERED) return;
      resolve(size > limit ? "too large" : "no room");
      release();
    };
    const finish = (): void => {
      resolve(Buffer.concat(chunks));
      release();
    };
    request.on("data", take).once("end", finish).once("close", release);
  });
}

/** Deno would take a key that is not the certificate's, and then fail every handshake. */
function checked(certificate: Certificate): Certificate {
  try {
    if (new X509Certificate(certificate.cert).checkPrivateKey(createPrivateKey(certificate.key))) return certificate;
  } catch (error) {
    throw new Error(`the certificate or its key cannot be read (${messageOf(error)})`);
  }
  throw new Error("the key is not the certificate's");
}
