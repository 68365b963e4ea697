import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { agentToAsk, harnessToAsk } from "../../client/ask.ts";
import { UsageError } from "../../text/errors.ts";
import type { Context } from "../context.ts";
import { runInForeground } from "./run.ts";

export async function ask(
  context: Context,
  words: string[],
  options: { agent?: string; model?: string },
): Promise<number> {
  const question = words.join(" ");
  if (question.trim() === "") throw new UsageError("the question is blank");
  const agent = agentToAsk(options.agent);
  // The run gets a store of its own: its answer may quote the config's secrets, and must stay out of the real history.
  const folder = mkdtempSync(join(tmpdir(), "harness-ask-"));
  try {
    const { harness, settings } = await harnessToAsk(context.locations, {
      question,
      agent,
      model: options.model,
      folder,
    });
    const locations = { ...context.locations, state: join(folder, "state") };
    return await runInForeground({ ...context, locations }, harness, { settings, oneShot: () => harness });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
