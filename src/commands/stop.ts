import { oneLine, shellWords } from "../text/plain.ts";
import { plural } from "../text/words.ts";
import { runView } from "../view/run-view.ts";
import { resultOf } from "../view/wording.ts";
import { cancelRun, cancelRuns, leftAfterStop } from "./client/cancel.ts";
import { recordedName } from "./client/history.ts";
import { stopResidents } from "./client/stop-residents.ts";
import { openWorkspace } from "./client/workspace.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { sayNews } from "./print/run-result.ts";
import { stateLine } from "./print/state-line.ts";
import { type AllOption, type Context, EXIT, targetOf } from "./program/context.ts";

export async function stop(
  { locations, json }: Context,
  name: string | undefined,
  options: AllOption & { queued?: boolean; run?: number },
): Promise<number> {
  const target = targetOf(name, options);
  const workspace = openWorkspace(locations);
  const harness = target && (await recordedName(target, workspace.store, locations));
  const [runs, residents] = await Promise.all(
    options.run === undefined
      ? [
          cancelRuns(workspace, harness, { queued: options.queued, show: sayNews }),
          stopResidents(locations, workspace, harness),
        ]
      : [cancelRun(workspace, harness, options.run, sayNews), []],
  );
  const ended = runs.map(runView);
  if (json) printJson([...ended, ...residents]);
  else print([...ended.map((run) => `${oneLine(run.harness)}: ${resultOf(run, paint)}`), ...residents.map(stateLine)]);
  if (options.run !== undefined) {
    if (ended.length === 0) say(`Run ${options.run} has ended already.`);
    return EXIT.ok;
  }
  if (ended.length + residents.length === 0) say(harness ? `"${harness}" is not running.` : "Nothing is running.");
  const { queued, isArmed } = leftAfterStop(workspace, harness);
  if (queued > 0) say(`${plural(queued, "run")} still queued; \`harness stop --queued\` cancels those too.`);
  if (harness && isArmed)
    say(`Its schedule stays armed; \`${shellWords(["harness", "pause", harness])}\` keeps it from firing.`);
  return EXIT.ok;
}
