import { readJournal } from "../../run/journal.ts";
import type { ServeEvent, Server } from "../../serve/server.ts";
import { HOUR, SECOND } from "../../text/duration.ts";
import { foundNothing } from "../../view/run-view.ts";

/** The steps that decide whether there is anything to do. */
const GATES = ["precondition", "context"];

interface HeldBack {
  events: ServeEvent[];
  timer: ReturnType<typeof setInterval>;
}

/**
 * Keeps a harness that polls from filling the pane. For an hour after a run of it that found nothing has been shown, each
 * new run is held back until it gets past its gates, and is left out if it finds nothing too.
 */
export function quietPolls({ store }: Server, show: (event: ServeEvent) => void): (event: ServeEvent) => void {
  const quietUntil = new Map<string, number>();
  const heldBack = new Map<number, HeldBack>();

  const take = (id: number): ServeEvent[] => {
    const held = heldBack.get(id);
    heldBack.delete(id);
    clearInterval(held?.timer);
    return held?.events ?? [];
  };
  const holdBack = (id: number): void => {
    const isPastGates = (): boolean =>
      readJournal(store.runFolder(id))?.steps.some(({ name }) => !GATES.includes(name)) ?? false;
    const timer = setInterval(() => isPastGates() && take(id).forEach(show), SECOND);
    heldBack.set(id, { events: [], timer: timer.unref() });
  };

  return (event) => {
    if (event.type !== "run" && event.type !== "activity") return show(event);
    const { id, harness, outcome, endedAt } = event.run;
    const isQuiet = Date.now() < (quietUntil.get(harness) ?? 0);
    if (event.type === "run" && outcome === "running" && isQuiet && !heldBack.has(id)) holdBack(id);
    if (event.type === "activity" || endedAt === null)
      return void (heldBack.get(id)?.events.push(event) ?? show(event));

    const earlier = take(id);
    if (foundNothing(event.run)) {
      if (isQuiet) return;
      quietUntil.set(harness, Date.now() + HOUR);
    }
    [...earlier, event].forEach(show);
  };
}
