import { InvalidArgumentError } from "@commander-js/extra-typings";
import { parseMoment } from "../../schedule/moment.ts";
import { MINUTE, parseDuration } from "../../text/duration.ts";

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(
      `Give a whole number, ${most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`}.`,
    );
  };
}

export function runNumber(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a run's number, as `harness review` and `harness runs` list them.");
}

/** For an argument that may be repeated. */
export function runNumbers(text: string, earlier: number[] = []): number[] {
  return [...new Set([...earlier, runNumber(text)])];
}

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** `Date.parse` alone would guess at `01/02/2026`, take a bare date as UTC, and roll 30 February over into March. */
function parseTime(text: string): number | undefined {
  const [, day, clock = "00:00", zone = ""] = TIME.exec(text.trim()) ?? [];
  const exists = day !== undefined && new Date(Date.parse(day) || 0).toISOString().startsWith(day);
  const time = Date.parse(`${day}T${clock}${zone.toUpperCase()}`);
  return exists && !Number.isNaN(time) ? time : undefined;
}

/** Local, unless it names an offset. */
export function time(text: string): number {
  const parsed = parseTime(text);
  if (parsed === undefined)
    throw new InvalidArgumentError("Give a time such as 2026-03-08, 2026-03-08T09:00 or 2026-03-08T09:00:00Z.");
  return parsed;
}

/** A time to come. */
export function when(text: string): number {
  const now = Date.now();
  const parsed = parseMoment(text, now) ?? parseTime(text);
  if (parsed === undefined)
    throw new InvalidArgumentError('Give a time such as 03:00, 11pm, "friday 18:00", "in 2h" or 2026-03-08T09:00.');
  if (parsed < now - MINUTE) throw new InvalidArgumentError("That time has passed.");
  return parsed;
}

/** A time, or how long ago. */
export function since(text: string): number {
  const ago = parseDuration(text);
  const parsed = ago === undefined ? parseTime(text) : Date.now() - ago;
  if (parsed === undefined)
    throw new InvalidArgumentError("Give a duration such as 12h or 7d, or a time such as 2026-03-08T09:00.");
  return parsed;
}

/** Collects each `NAME=VALUE`. */
export function assignment(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("Give NAME=VALUE, such as issue=123.");
  return { ...earlier, [name]: value };
}
