import { cancelRuns } from "../../client/cancel.ts";
import { recordedName } from "../../client/history.ts";
import { stopResidents } from "../../client/stop-residents.ts";
import { openWorkspace } from "../../client/workspace.ts";
import { oneLine } from "../../text/plain.ts";
import { runView } from "../../view/run-view.ts";
import { resultOf } from "../../view/wording.ts";
import { type AllOption, type Context, EXIT, targetOf } from "../context.ts";
import { paint, print, printJson, say } from "../output.ts";
import { sayNews } from "../run-result.ts";
import { stateLine } from "../state-line.ts";

export async function stop(
  { locations, json }: Context,
  name: string | undefined,
  options: AllOption,
): Promise<number> {
  const target = targetOf(name, options);
  const workspace = openWorkspace(locations);
  const harness = target && (await recordedName(target, workspace.store, locations));
  const [runs, residents] = await Promise.all([
    cancelRuns(workspace, harness, sayNews),
    stopResidents(locations, workspace, harness),
  ]);
  const ended = runs.map(runView);
  if (json) printJson([...ended, ...residents]);
  else print([...ended.map((run) => `${oneLine(run.harness)}: ${resultOf(run, paint)}`), ...residents.map(stateLine)]);
  if (ended.length + residents.length === 0) say(harness ? `"${harness}" is not running.` : "Nothing is running.");
  return EXIT.ok;
}
