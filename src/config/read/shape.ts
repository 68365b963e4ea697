/** What a harness's table declares, as far as that follows from which keys it has. */
import { kindCalled } from "../../agents/kinds.ts";
import type { Table } from "../document.ts";
import { PROMPT_KEYS } from "../keys.ts";

export interface Shape {
  /** A known kind, or else what is written. */
  kind: unknown;
  /** Which of the keys' `needs` it meets. */
  meets: Record<"prompt" | "oneshot" | "resident", boolean>;
  hasSource: boolean;
}

export const SOURCE_KEYS = ["after", "watch", "triggers", "issues"] as const;

export function kindIn(table: Table): unknown {
  const written = table.get("harness")?.value;
  return kindCalled(written) ?? written ?? (table.has("command") || table.has("argv") ? "command" : undefined);
}

export function shapeOf(table: Table): Shape {
  const has = (key: string): boolean => table.has(key);
  const kind = kindIn(table);
  const prompt = PROMPT_KEYS.some(has);
  const hasSource = SOURCE_KEYS.some(has);
  const oneshot = prompt || has("command") || (has("argv") ? has("schedule") || hasSource : kind === "command");
  return { kind, meets: { prompt, oneshot, resident: !oneshot }, hasSource };
}
