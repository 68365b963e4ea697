import { startHarnesses } from "./client/start.ts";
import { say } from "./print/output.ts";
import { finishWithStates } from "./print/state-line.ts";
import type { Context } from "./program/context.ts";
import { type AllOption, targetOf } from "./program/context.ts";

export async function start(
  { locations, json }: Context,
  action: "start" | "restart",
  name: string | undefined,
  options: AllOption,
): Promise<number> {
  const views = await startHarnesses(locations, action, targetOf(name, options));
  if (views.length === 0) say(`There are no residents to ${action}.`);
  return finishWithStates(views, json);
}
