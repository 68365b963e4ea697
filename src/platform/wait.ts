/** Blocks the only thread, so it suits waits of a few milliseconds and verbs that have nothing else to do. */
export function blockFor(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** Waits for `promise`, but no longer than `ms`. */
export async function waitAtMost(ms: number, promise: Promise<unknown> | undefined): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const elapsed = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  await Promise.race([elapsed, promise ?? elapsed]).finally(() => clearTimeout(timer));
}
