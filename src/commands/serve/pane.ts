/** serve's output: what is armed, then one line for each event. */
import type { Locations } from "../../config/locations.ts";
import type { Run } from "../../model/run.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { problemView } from "../../serve/protocol.ts";
import type { ServeEvent, Server } from "../../serve/server.ts";
import { messageOf } from "../../text/errors.ts";
import { abridge, oneLine } from "../../text/plain.ts";
import { localClock, localDay, rfc3339 } from "../../text/time.ts";
import { paramsInWords, triggerInWords } from "../../view/event-wording.ts";
import { runView } from "../../view/run-view.ts";
import { activityLines, resultLine } from "../../view/wording.ts";
import { harnessTable } from "../print/harness-table.ts";
import { paint, print, printJsonLine } from "../print/output.ts";
import { problemLines } from "../print/problems.ts";
import { quietPolls } from "./quiet-polls.ts";

const LISTED = 200;
const LASTING_REFUSALS: Run["reason"][] = ["paused", "held", "budget", "outside_hours"];

interface Pane {
  open(server: Server): void;
  show(event: ServeEvent): void;
}

/** Delays the opening table and later events until the residents have started, or the table would call them stopped. */
function onceSettled(pane: Pane): Pane {
  let held: ServeEvent[] | undefined;
  return {
    async open(server) {
      const settling = server.residents.settling();
      const events: ServeEvent[] = [];
      held = events;
      if (settling.length > 0) await Promise.all(settling);
      held = undefined;
      try {
        pane.open(server);
      } catch (error) {
        pane.show({ type: "error", message: `serving, but the harnesses cannot be listed: ${messageOf(error)}` });
      }
      for (const event of events) pane.show(event);
    },
    show: (event) => (held ? held.push(event) : pane.show(event)),
  };
}

export const jsonPane: Pane = onceSettled({
  open(server) {
    printJsonLine({ time: rfc3339(Date.now()), event: "serving", status: server.status(), harnesses: server.views() });
  },
  show(event) {
    const head = { time: rfc3339(Date.now()), event: event.type };
    if (event.type === "run") printJsonLine({ ...head, harness: event.run.harness, run: runView(event.run) });
    else if (event.type === "activity")
      printJsonLine({ ...head, harness: event.run.harness, run_id: event.run.id, activity: event.activity });
    else if (event.type === "alert") printJsonLine({ ...head, harness: event.alert.harness, alert: event.alert });
    else if (event.type === "problem")
      printJsonLine({ ...head, harness: event.problem.harness, problem: problemView(event.problem) });
    else printJsonLine({ ...head, harness: event.harness ?? null, message: event.message });
  },
});

export function readablePane(locations: Locations): Pane {
  let day = localDay(Date.now());
  const isRepeat = repeatedRefusals();
  let isParallel = (_harness: string): boolean => false;
  const printEvent = (event: ServeEvent): void => {
    const now = Date.now();
    if (localDay(now) !== day) {
      day = localDay(now);
      print(paint("dim", `── ${day}`));
    }
    print(eventLines(event, isParallel).map((line) => `${paint("dim", localClock(now))} ${line}`));
  };
  let showUnlessPoll = printEvent;
  return onceSettled({
    open(server) {
      isParallel = (harness) => (server.config.oneShot(harness)?.maxParallel ?? 1) > 1;
      showUnlessPoll = quietPolls(server, printEvent);
      const { version, pid, projects } = server.status();
      const all = server.harnesses();
      const harnesses = all.length;
      const files = [locations.config, ...projects].map(abbreviateHome);
      const views = server.views(all.slice(0, LISTED));
      print([
        `${paint("bold", `harness ${version}`)} serving ${oneLine(files[0] ?? "")} ${paint("dim", `(pid ${pid}, ${day})`)}`,
        ...files.slice(1).map((file) => `also serving the project ${oneLine(file)}`),
        "",
        ...(harnesses > 0
          ? harnessTable(views, Date.now())
          : ["There is nothing to do yet. A task of `harness add`, or a harness in the config, is picked up."]),
        ...(harnesses > LISTED ? [`and ${harnesses - LISTED} more; see \`harness list\``] : []),
        "",
      ]);
    },
    show(event) {
      if (event.type !== "run" || !isRepeat(event.run)) showUnlessPoll(event);
    },
  });
}

/** A harness that is paused all night would scroll the alert that says why out of the pane, one skip at a time. */
function repeatedRefusals(): (run: Run) => boolean {
  const latest = new Map<string, Run["reason"]>();
  return ({ harness, outcome, reason }) => {
    const refusal = outcome === "skipped" && LASTING_REFUSALS.includes(reason) ? reason : null;
    const repeats = refusal !== null && latest.get(harness) === refusal;
    latest.set(harness, refusal);
    return repeats;
  };
}

function eventLines(event: ServeEvent, isParallel: (harness: string) => boolean): string[] {
  const about = (harness: string | null | undefined): string => (harness ? `${paint("bold", oneLine(harness))} ` : "");
  switch (event.type) {
    case "run": {
      const run = runView(event.run);
      const { id, harness, outcome, answer } = run;
      if (outcome === "running") {
        const facts = [`run ${id}`, triggerInWords(run), paramsInWords(run)].filter(Boolean).join(" · ");
        return [`${about(harness)}${paint("cyan", "▸ started")} ${paint("dim", `· ${facts}`)}`];
      }
      const said = outcome === "success" && answer ? ` “${abridge(oneLine(answer), 120)}”` : "";
      return [`${about(harness)}${resultLine(run, paint)}${said}`];
    }
    case "activity": {
      const { id, harness } = event.run;
      const margin = `${about(harness)}${paint("dim", isParallel(harness) ? `${id} │` : "│")}`;
      return activityLines(event.activity, paint).map((line) => `${margin} ${line}`);
    }
    case "alert": {
      const { event: name, summary, next } = event.alert;
      if (name === "success") return [];
      if (name === "digest") return [`digest: ${summary}`];
      return [
        paint(
          "bold",
          name === "recovered" ? paint("green", `** ${summary}`) : paint("red", `!! ${summary} → ${oneLine(next)}`),
        ),
      ];
    }
    case "problem":
      return problemLines({ ...event.problem, excerpt: null }, paint);
    default:
      return [
        `${about(event.harness)}${paint(event.type === "info" ? null : event.type === "error" ? "red" : "yellow", oneLine(event.message))}`,
      ];
  }
}
