/** Checks the secret that a request brings. */
import type { HttpRequest } from "./http-listener.ts";

export const bearerToken = ({ header }: Pick<HttpRequest, "header">): string | undefined =>
  /^bearer +(.+)$/i.exec(header("authorization") ?? "")?.[1];

/** Digests are compared, so that the time taken tells neither where the two differ nor how long the secret is. */
export function matchesSecret(fromHeader: string, secret: string): boolean {
  const { createHash, timingSafeEqual } = process.getBuiltinModule("node:crypto");
  const digest = (bytes: Buffer): Buffer => createHash("sha256").update(bytes).digest();
  // A header's bytes arrive as Latin-1.
  return timingSafeEqual(digest(Buffer.from(fromHeader, "latin1")), digest(Buffer.from(secret)));
}
