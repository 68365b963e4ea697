import { startHarnesses } from "../../client/start.ts";
import type { Context } from "../context.ts";
import { type AllOption, targetOf } from "../context.ts";
import { say } from "../output.ts";
import { finishWithStates } from "../state-line.ts";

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
