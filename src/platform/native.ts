/** What Bun does natively, and Deno another way or not at all. */

/** In hex. Bun's own hasher spares it the cost of loading `node:crypto`. */
export function sha256(data: string | Uint8Array): string {
  if (typeof Bun !== "undefined") return Bun.CryptoHasher.hash("sha256", data, "hex");
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(data).digest("hex");
}

/** Collects garbage once the current work is done. An idle process would otherwise keep what loading a config left. */
export function collectSoon(): void {
  if (typeof Bun !== "undefined") setTimeout(() => Bun.gc(true), 100).unref();
}
