import type { Plain } from "../config/document.ts";
import type { Inherited } from "../config/model.ts";
import { abridge, oneLine, shellWords } from "../text/plain.ts";

const LONGEST_VALUE = 200;

function inWords(value: Plain): string {
  if (typeof value !== "object") return `${value}`;
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return shellWords(value);
  return JSON.stringify(value);
}

/** `claude-opus-5 (from claude)`, safe to print. A secret has only its origin. */
export function inheritedInWords({ preset, value }: Inherited): string {
  return oneLine(`${value === null ? "" : abridge(inWords(value), LONGEST_VALUE)} (from ${preset})`);
}

/** `model = claude-opus-5 (from claude)` */
export function inheritedLine([key, origin]: [string, Inherited]): string {
  return `${oneLine(key)} ${origin.value === null || origin.value === "" ? "" : "= "}${inheritedInWords(origin)}`;
}
