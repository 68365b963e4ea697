/** In hex. Bun's own hasher spares it the cost of loading `node:crypto`. */
export function sha256(text: string): string {
  if (typeof Bun !== "undefined") return Bun.CryptoHasher.hash("sha256", text, "hex");
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(text).digest("hex");
}
