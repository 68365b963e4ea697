/** The values of the flags that go with a run by hand. */
import { InvalidArgumentError } from "@commander-js/extra-typings";
import { MINUTE, parseDuration } from "../../text/duration.ts";
import { localDayBefore } from "../../text/time.ts";
import { time } from "./option-values.ts";

/** Collects each `NAME=VALUE`. */
export function assignment(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("Give NAME=VALUE, such as issue=123.");
  return { ...earlier, [name]: value };
}

/** A time to come. A bare time of day is its next occurrence. */
export function when(text: string): number {
  const now = Date.now();
  const words = text.trim().toLowerCase();
  const [, tomorrow, hour, minutes] = /^(tomorrow +)?([01]?\d|2[0-3])(:[0-5]\d(?::[0-5]\d)?)$/.exec(words) ?? [];
  const onDay = (daysAhead: number): number =>
    time(`${localDayBefore(now, -daysAhead)}T${hour?.padStart(2, "0")}${minutes}`);
  if (hour !== undefined) return tomorrow || onDay(0) <= now ? onDay(1) : onDay(0);

  const wait = words.startsWith("in ") ? parseDuration(words.slice(3)) : undefined;
  if (wait !== undefined) return now + wait;
  if (!/^\d{4}-/.test(words))
    throw new InvalidArgumentError('Give a time such as 03:00, "tomorrow 03:00", "in 2h" or 2026-03-08T09:00.');
  if (time(text) < now - MINUTE) throw new InvalidArgumentError("That time has passed.");
  return time(text);
}
