import { chmodSync, lstatSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { cached } from "../text/cache.ts";
import { UserError } from "../text/errors.ts";
import { makePrivateFolder, PRIVATE_FILE, sameFileAs, statOf } from "./files.ts";

/** macOS allows 104 bytes and Linux 108, the closing NUL included. */
export const LONGEST_SOCKET_PATH = 103;

type Handler = (request: Request) => Response | Promise<Response>;

declare const Deno: {
  serve(options: { path: string; onListen(): void }, handler: Handler): unknown;
  createHttpClient(options: { proxy: { transport: "unix"; path: string } }): unknown;
};

const isMine = (path: string): boolean => statOf(path)?.uid === process.getuid?.();

/** Serves HTTP on a private unix socket, replacing a dead one. Returns a function that removes the socket. */
export async function listenOnSocket(path: string, handler: Handler): Promise<() => void> {
  if (Buffer.byteLength(path) > LONGEST_SOCKET_PATH) {
    throw new UserError(`the socket path is over ${LONGEST_SOCKET_PATH} bytes: ${path}`);
  }
  const folder = dirname(path);
  makePrivateFolder(folder);
  if (!isMine(folder) && statOf(folder)?.uid !== 0) throw new UserError(`${folder} belongs to another user`);
  if (lstatSync(path, { throwIfNoEntry: false })?.isSocket() === false) {
    throw new UserError(`${path} exists and is not a socket`);
  }
  if (await fetchFromSocket(path, "/", { signal: AbortSignal.timeout(2000) })) {
    throw new UserError(`another program is listening on ${path}`);
  }
  rmSync(path, { force: true });

  if (typeof Bun === "undefined") Deno.serve({ path, onListen() {} }, handler);
  else {
    Bun.serve({
      unix: path,
      fetch(request, server) {
        // A response may stream for as long as its client stays.
        server.timeout(request, 0);
        return handler(request);
      },
    });
  }
  chmodSync(path, PRIVATE_FILE);
  // By then the path may belong to another serve.
  const isStillOurs = sameFileAs(path);
  return () => isStillOurs() && rmSync(path, { force: true });
}

/** Undefined when nobody of this user's listens there. Rejects only when `init.signal` aborts. */
export async function fetchFromSocket(path: string, route: string, init: RequestInit): Promise<Response | undefined> {
  if (!isMine(path)) return undefined;
  const transport = typeof Bun === "undefined" ? { client: denoClient(path) } : { unix: path, timeout: false };
  try {
    return await fetch(`http://localhost${route}`, { ...init, ...transport } as RequestInit);
  } catch (error) {
    if (init.signal?.aborted) throw error;
    return undefined;
  }
}

/** A client holds a pool of connections until it is closed, so each socket has only one. */
const denoClients = new Map<string, unknown>();

const denoClient = (path: string): unknown =>
  cached(denoClients, path, () => Deno.createHttpClient({ proxy: { transport: "unix", path } }));
