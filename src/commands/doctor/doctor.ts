import { oneLine, plain } from "../../text/plain.ts";
import { plural } from "../../text/words.ts";
import { paint, print, printJson, say } from "../print/output.ts";
import { type Context, EXIT } from "../program/context.ts";
import { runChecks } from "./checks.ts";
import type { Finding } from "./finding.ts";

const TONES = { ok: "green", warning: "yellow", error: "red" } as const;
const COLUMN = 9;

export async function doctor({ locations, json }: Context, options: { notify?: boolean }): Promise<number> {
  const checks = await runChecks(locations, options);
  const count = (status: Finding["status"]): number => checks.filter((check) => check.status === status).length;
  if (json) printJson({ ok: count("error") === 0, checks });
  else {
    print(checks.flatMap(linesOf));
    say(`\n${plural(count("error"), "error")}, ${plural(count("warning"), "warning")}`);
  }
  return count("error") === 0 ? EXIT.ok : EXIT.failure;
}

function linesOf({ status, topic, message, remedy }: Finding): string[] {
  const headline = paint(TONES[status], status.padEnd(COLUMN)) + paint("dim", topic.padEnd(COLUMN)) + oneLine(message);
  return remedy === null ? [headline] : [headline, `${" ".repeat(2 * COLUMN)}→ ${plain(remedy)}`];
}
