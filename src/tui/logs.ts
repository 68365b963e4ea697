import { advice } from "../alerts/raise.ts";
import type { Run } from "../model/run.ts";
import { MIB } from "../platform/files.ts";
import { oneLine, plain } from "../text/plain.ts";
import { runView } from "../view/run-view.ts";
import { resultLine } from "../view/wording.ts";
import type { Session } from "./app.ts";
import { paint, wrap } from "./layout.ts";
import { Pager } from "./pager.ts";
import { linesOfActivity, Tail } from "./tail.ts";

const SHOWN_BYTES = MIB / 2;

const cutNote = (...args: string[]): string =>
  `This is the end of a long log. All of it: ${oneLine(advice("logs", ...args))}`;

/** Opens what a resident has printed, and follows it. */
export function openResidentLog({ app, live }: Session, name: string): void {
  if (!live.store) return;
  const tail = new Tail(live.store.residentLogs(name).text, SHOWN_BYTES, (line) => [plain(line)]);
  const rows = (width: number): string[] => {
    const printed = tail.rows(width);
    if (printed.length === 0) return [paint("dim", "Nothing has been logged yet.")];
    return tail.isCut ? [...wrap(paint("dim", cutNote(name)), width), ...printed] : printed;
  };
  app.open(new Pager(app, { title: `${oneLine(name)} · log`, rows, poll: async () => tail.read(), follows: true }));
}

/** Opens one run's activity, which is followed while the run lasts. */
export function openRunLog({ app, live }: Session, first: Run): void {
  if (!live.store) return;
  const tail = new Tail(live.store.runFolder(first.id).activity, SHOWN_BYTES, linesOfActivity);
  let run = first;

  const preface = (): string[] => {
    if (tail.isCut) return [cutNote(run.harness, "--run", `${run.id}`)];
    return run.startedAt !== null && !run.hasFolder ? ["The log is no longer kept; see keep_runs."] : [];
  };
  const rows = (width: number): string[] => {
    const activity = tail.rows(width);
    const body = [
      ...preface().flatMap((line) => wrap(paint("dim", line), width)),
      ...(activity.length === 0 && run.answer ? wrap(plain(run.answer), width) : activity),
    ];
    return [...body, ...(body.length > 0 ? [""] : []), ...wrap(resultLine(runView(run), paint), width)];
  };
  const poll = async (): Promise<boolean> => {
    const before = run;
    run = live.store?.runs.get(run.id) ?? run;
    return tail.read() || run.outcome !== before.outcome;
  };
  const title = `${oneLine(run.harness)} · run ${run.id}`;
  app.open(new Pager(app, { title, rows, poll, follows: true, isLive: () => run.endedAt === null }));
}
