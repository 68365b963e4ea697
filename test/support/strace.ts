/** Faults at an exact system call, so that the product needs no hook for tests. Linux only. */
import { HARNESS, optionalProgram } from "./programs.ts";
import { isAlive, until } from "./wait.ts";

export const STRACE = process.platform === "linux" && optionalProgram("strace");

/** The argv of Harness with its main thread traced into `~/trace`. It is still the test's own child. */
export const traced = (box, ...options) => [STRACE, "-D", "-o", box.path("trace"), ...options, ...HARNESS];

/**
 * Starts serve and freezes it after each file that it renames into place, as it does to write a journal. It is killed
 * there once `isTheMoment(count of writes)` holds. Returns false, with serve still running, if `isOver()` comes first.
 */
export async function killServeAfterWrite(box, isTheMoment, isOver = () => false) {
  const serve = box.start(["serve"], { program: traced(box, "-e", "/^rename", "-e", "inject=/^rename:signal=STOP") });
  const freezes = () => box.read("trace").split("stopped by SIGSTOP").length - 1;
  for (let count = 1; ; count++) {
    await until(`serve makes write ${count}`, () => freezes() >= count || isOver());
    if (freezes() < count) return false;
    if (isTheMoment(count)) break;
    serve.kill("SIGCONT");
  }
  serve.kill("SIGKILL");
  await until("serve has gone", () => !isAlive(serve.pid));
  return true;
}
