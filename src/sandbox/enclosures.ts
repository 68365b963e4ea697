import type { Runner } from "../config/model.ts";
import type { Assignment } from "../run/assignment.ts";
import type { RunContext } from "../run/context.ts";
import type { Enclosure } from "../run/step/enclosure.ts";
import { sandboxFor } from "./confine.ts";

/** Pods need heavy libraries, which are loaded only for a run that has a runner. */
export const ENCLOSURES = {
  async open(context: RunContext): Promise<Enclosure | undefined> {
    if (context.harness.runner) return (await import("../kubernetes/steps.ts")).podFor(context);
    return context.harness.sandbox ? sandboxFor(context) : undefined;
  },
  deletePod: async (assignment: Assignment, runner: Runner): Promise<void> =>
    (await import("../kubernetes/lifetime.ts")).deletePodOf(assignment, runner),
};
