import { pick } from "../../client/names.ts";
import { survey } from "../../client/survey.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { abridge, oneLine, plain, shellWords } from "../../text/plain.ts";
import { localTime, relativeTime } from "../../text/time.ts";
import { formatUsd } from "../../text/words.ts";
import { resultOf, STATE_TONES, whatOf } from "../../view/wording.ts";
import { sayCaveats } from "../caveats.ts";
import { type Context, EXIT } from "../context.ts";
import { paint, print, printJson } from "../output.ts";
import { facts } from "../table.ts";

export async function describe({ locations, json }: Context, name: string): Promise<number> {
  const found = await survey(locations);
  try {
    const view = pick(name, found.harnesses, found.project?.name);
    if (view.last_run?.review === "waiting")
      view.last_run = await (await import("../../client/review.ts")).readRun(locations, view.last_run.id);
    if (json) {
      printJson(view);
      return EXIT.ok;
    }
    const when = (time: string | null | undefined): string | null | undefined =>
      time && `${localTime(Date.parse(time))} (${relativeTime(Date.parse(time), Date.now())})`;
    print(
      facts([
        ["name", oneLine(view.name)],
        ["description", view.description && oneLine(view.description)],
        ["state", paint(STATE_TONES[view.state], view.state) + (view.pid ? ` (pid ${view.pid})` : "")],
        ["since", when(view.since)],
        ["changed", view.needs_restart && paint("yellow", "the config has changed; `harness restart` applies that")],
        ["last exit", view.last_exit && oneLine(view.last_exit)],
        ["error", view.error && paint("red", oneLine(view.error))],
        ["adapter", `${view.adapter}, ${view.mode === "oneshot" ? "one-shot" : "resident"}`],
        ["model", view.model && oneLine(view.model)],
        ["prompt", view.prompt && plain(abridge(view.prompt.trim(), 2000))],
        ["prompt file", view.prompt_file && paint(view.prompt_missing ? "red" : null, whatOf(view))],
        ["command", view.command && oneLine(shellWords(view.command))],
        ["workdir", oneLine(abbreviateHome(view.workdir))],
        ["declared in", oneLine(abbreviateHome(view.file))],
        ["schedule", view.schedule && `${view.schedule_words} (${oneLine(view.schedule)})`],
        ["next run", when(view.next_run)],
        ["held until", when(view.held_until)],
        ["now", view.active_run && resultOf(view.active_run, paint)],
        ["last run", view.last_run && `${when(view.last_run.ended_at)}\n${resultOf(view.last_run, paint)}`],
        ["last answer", view.last_run?.answer && plain(abridge(view.last_run.answer, 1000))],
        ["failures", view.consecutive_failures > 0 && `${view.consecutive_failures} in a row`],
        ["spent today", view.cost_today_usd !== null && formatUsd(view.cost_today_usd)],
      ]),
    );
    return EXIT.ok;
  } finally {
    sayCaveats(found);
  }
}
