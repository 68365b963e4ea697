/** Whether this machine can confine the harnesses that need it, for serve, `doctor` and `init` to say. */
import type { OneShot } from "../config/model.ts";
import { messageOf } from "../text/errors.ts";
import { sandboxFault } from "./wrapper/probe.ts";

/** Undefined when it can. With no harness to confine, nothing is tried. `path` is where the tools are looked for. */
export async function obstacleToConfining(
  confined: OneShot[],
  path?: string,
): Promise<{ fault: string; remedy: string } | undefined> {
  const fault = confined.length > 0 && (await sandboxFault(path).catch(messageOf));
  if (!fault) return undefined;
  const places = confined.map(({ sandbox }) =>
    sandbox?.byDefault ? "under [daemon] in the main config" : "in each harness that has a sandbox key",
  );
  const off = `To run unconfined, put sandbox = false ${[...new Set(places)].sort().reverse().join(", and ")}.`;
  return { fault, remedy: `Until that is mended no confined agent starts, and tasks with input wait. ${off}` };
}
