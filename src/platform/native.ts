/** What Bun does natively, and Deno another way or not at all. */

/** In hex. Bun's own hasher spares it the cost of loading `node:crypto`. */
export function sha256(text: string): string {
  if (typeof Bun !== "undefined") return Bun.CryptoHasher.hash("sha256", text, "hex");
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(text).digest("hex");
}

/** The runtime's own TOML parser, where it has one. It is many times faster than ours, but keeps no places. */
export const nativeToml: ((text: string) => unknown) | undefined =
  typeof Bun === "undefined" ? undefined : Bun.TOML.parse;

/** Collects garbage once the current work is done. An idle process would otherwise keep what loading a config left. */
export function collectSoon(): void {
  if (typeof Bun !== "undefined") setTimeout(() => Bun.gc(true), 100).unref();
}
