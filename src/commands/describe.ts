import { abbreviateHome } from "../platform/paths.ts";
import { abridge, oneLine, plain, shellWords } from "../text/plain.ts";
import { timeAndDistance } from "../text/time.ts";
import { formatUsd } from "../text/words.ts";
import { declaredParamsInWords, paramsInWords, sourcesInWords, waitingInWords } from "../view/event-wording.ts";
import type { HarnessView } from "../view/harness-view.ts";
import { inheritedLine } from "../view/preset-wording.ts";
import type { RunView } from "../view/run-view.ts";
import {
  lastRealRun,
  partialHoldInWords,
  promptOrCommand,
  resultLine,
  stateInWords,
  stateTone,
} from "../view/wording.ts";
import { pick, possibleNames } from "./client/names.ts";
import { survey } from "./client/survey.ts";
import { paint, print, printJson } from "./print/output.ts";
import { sayCaveats } from "./print/problems.ts";
import { facts } from "./print/table.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("describe", "one harness in full, or a run's whole task", "nightly", "42")
    .argument("<name-or-run>", "a harness, or a run's number")
    .action(act(describe));
}

async function describe({ locations, json }: Context, name: string): Promise<number> {
  const found = await survey(locations);
  try {
    const isHarness = found.harnesses.some((view) => possibleNames(name, found.project?.name).includes(view.name));
    if (/^\d+$/.test(name) && !isHarness) {
      const { readTask, taskFacts } = await import("./describe-task.ts");
      const task = await readTask(locations, Number(name));
      if (json) printJson(task);
      else print(taskFacts(task));
      return EXIT.ok;
    }
    const view = pick(name, found.harnesses, found.project?.name);
    for (const field of ["last_run", "last_real_run"] as const) {
      const run = view[field];
      if (run?.review === "waiting")
        view[field] = await (await import("./client/history.ts")).readRun(locations, run.id);
    }
    if (json) printJson(view);
    else print(facts([...stateFacts(view), ...configFacts(view), ...timeFacts(view), ...historyFacts(view)]));
    return EXIT.ok;
  } finally {
    sayCaveats(found);
  }
}

type Facts = Parameters<typeof facts>[0];

const when = (time: string | null | undefined): string | null | undefined => time && timeAndDistance(time);

function stateFacts(view: HarnessView): Facts {
  return [
    ["name", oneLine(view.name)],
    ["description", view.description && oneLine(view.description)],
    ["state", paint(stateTone(view), stateInWords(view)) + (view.pid ? ` (pid ${view.pid})` : "")],
    ["since", when(view.since)],
    ["changed", view.needs_restart && paint("yellow", "the config has changed; `harness restart` applies that")],
    ["last exit", view.last_exit && oneLine(view.last_exit)],
    ["error", view.error && paint("red", oneLine(view.error))],
  ];
}

function configFacts(view: HarnessView): Facts {
  const prompt = view.prompt_is_template ? "template" : "prompt";
  return [
    ["adapter", `${view.adapter}, ${view.mode === "oneshot" ? "one-shot" : "resident"}`],
    ["model", view.model && oneLine(view.model)],
    [prompt, view.prompt && plain(abridge(view.prompt.trim(), 2000))],
    [`${prompt} file`, view.prompt_file && paint(view.prompt_missing ? "red" : null, promptOrCommand(view))],
    ["command", view.command && oneLine(shellWords(view.command))],
    ["params", declaredParamsInWords(view)],
    ["context", view.context && oneLine(shellWords(view.context))],
    ["memory", view.memory_dir && oneLine(abbreviateHome(view.memory_dir))],
    ["workdir", oneLine(abbreviateHome(view.workdir))],
    ["declared in", oneLine(abbreviateHome(view.file))],
    ["extends", oneLine(view.extends.join(", "))],
    ["inherits", Object.entries(view.inherited).map(inheritedLine).join("\n")],
  ];
}

function timeFacts(view: HarnessView): Facts {
  const { events, operating_hours: hours, closed_until } = view;
  const laterLine = (run: RunView): string =>
    [when(run.due_at), `run ${run.id}`, paramsInWords(run)].filter(Boolean).join(" · ");
  return [
    ["schedule", view.schedule && `${view.schedule_words} (${oneLine(view.schedule)})`],
    ["sources", sourcesInWords(view)],
    ["hours", hours && `${oneLine(hours)}${closed_until ? `; closed until ${when(closed_until)}` : ""}`],
    ["parallel", (view.max_parallel ?? 1) > 1 && `up to ${view.max_parallel} runs at once`],
    ["next run", when(view.next_run)],
    ["held until", when(view.held_until)],
    ["capped", view.used_up_caps.map((cap) => paint("yellow", cap.message)).join("\n")],
    ["partly held", partialHoldInWords(view)],
    ["queued", events?.waiting && paint("yellow", waitingInWords(events.waiting, Date.now()))],
    ["set for later", events?.later.map(laterLine).join("\n")],
  ];
}

function historyFacts(view: HarnessView): Facts {
  const ended = (run: RunView | null): string | null => run && `${when(run.ended_at)}\n${resultLine(run, paint)}`;
  const last = lastRealRun(view);
  return [
    ["now", view.active_runs.map((run) => resultLine(run, paint)).join("\n")],
    ["last skip", view.last_real_run && ended(view.last_run)],
    ["last run", ended(last)],
    ["last answer", last?.answer && plain(abridge(last.answer, 1000))],
    ["failures", view.consecutive_failures > 0 && `${view.consecutive_failures} in a row`],
    ["spent today", view.cost_today_usd !== null && formatUsd(view.cost_today_usd)],
  ];
}
