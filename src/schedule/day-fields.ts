/**
 * When both day fields of a cron expression are restricted, either may match. crontab holds that a field which starts
 * with a star is not restricted, even with a step, and then asks for both. Libraries differ on it.
 */
import { splitZone } from "./zone.ts";

const isFree = (field: string): boolean => /^[*?](\/0*1)?$/.test(field);

/** A step of one restricts nothing, by any reading. */
export const withoutUnitSteps = (pattern: string): string => pattern.replace(/(?<=^| )\*\/0*1(?= |$)/g, "*");

/** For an expression that crontab reads another way, the two spellings that leave no doubt. */
export function dayFieldDoubt(expression: string): { message: string; remedy: string } | undefined {
  if (!expression.includes("*")) return undefined;
  const fields = splitZone(expression).rest.split(" ");
  const [day = "*", month, weekday = "*"] = fields.slice(-3);
  if (isFree(day) || isFree(weekday) || weekday.startsWith("+")) return undefined;
  if (!day.startsWith("*") && !weekday.startsWith("*")) return undefined;

  const spell = (...days: unknown[]): string => `"${expression.trim().replace(/(\s+\S+){3}$/, "")} ${days.join(" ")}"`;
  const [days, weekdays] = [day.replace(/^\*/, "1-31"), weekday === "*/7" ? "0" : weekday.replace(/^\*/, "0-6")];
  return {
    message: "this fires when either the day or the weekday matches, where crontab would ask for both",
    remedy: `Write ${spell(day, month, `+${weekdays}`)} for both, or ${spell(days, month, weekdays)} for either.`,
  };
}
