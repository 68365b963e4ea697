/** Collects garbage once the current work is done. An idle process would otherwise keep what loading a config left. */
export function collectSoon(): void {
  if (typeof Bun !== "undefined") setTimeout(() => Bun.gc(true), 100).unref();
}
