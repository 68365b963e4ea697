import type { Run } from "../model/run.ts";

/** Whether the run was skipped because its `precondition` or its `context` found nothing to do. */
export const foundNothing = ({ outcome, reason }: Pick<Run, "outcome" | "reason">): boolean =>
  outcome === "skipped" && (reason === "precondition" || reason === "no_input");
