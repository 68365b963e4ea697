import { UsageError } from "../text/errors.ts";
import { withAskHarness } from "./client/ask.ts";
import type { Context } from "./program/context.ts";
import { runInForeground } from "./run/run.ts";

export async function ask(
  context: Context,
  words: string[],
  options: { agent?: string; model?: string },
): Promise<number> {
  const text = words.join(" ");
  if (text.trim() === "") throw new UsageError("the question is blank");
  return withAskHarness(context.locations, { ...options, text }, ({ harness, settings, locations }) =>
    runInForeground({ ...context, locations }, harness, {
      settings,
      harnesses: [harness],
      projects: [],
      oneShot: () => harness,
    }),
  );
}
