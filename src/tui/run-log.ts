import { MIB } from "../platform/files.ts";
import type { Run } from "../store/run.ts";
import { oneLine, plain, shellWords } from "../text/plain.ts";
import { runView } from "../view/run-view.ts";
import { resultOf } from "../view/wording.ts";
import { ActivityTail } from "./activity-tail.ts";
import { paint, wrap } from "./layout.ts";
import { Pager } from "./pager.ts";
import type { Session } from "./session.ts";

/** Opens one run's activity, which is followed while the run lasts. */
export function openRunLog({ app, live }: Session, first: Run): void {
  if (!live.store) return;
  const tail = new ActivityTail(live.store.runFolder(first.id).activity, MIB / 2);
  const command = oneLine(shellWords(["harness", "logs", first.harness, "--run", `${first.id}`]));
  let run = first;

  const preface = (): string[] => {
    if (tail.isCut) return [`This is the end of a long log. All of it: ${command}`];
    return run.startedAt !== null && !run.hasFolder ? ["The log is no longer kept; see keep_runs."] : [];
  };
  const rows = (width: number): string[] => {
    const activity = tail.rows(width);
    const body = [
      ...preface().flatMap((line) => wrap(paint("dim", line), width)),
      ...(activity.length === 0 && run.answer ? wrap(plain(run.answer), width) : activity),
    ];
    return [...body, ...(body.length > 0 ? [""] : []), ...wrap(resultOf(runView(run), paint), width)];
  };
  const poll = async (): Promise<boolean> => {
    const before = run;
    run = live.store?.runs.get(run.id) ?? run;
    return tail.read() || run.outcome !== before.outcome;
  };
  const title = `${oneLine(run.harness)} · run ${run.id}`;
  app.open(new Pager(app, { title, rows, poll, follows: true, isLive: () => run.endedAt === null }));
}
