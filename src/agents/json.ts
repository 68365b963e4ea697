import type { Json } from "./adapter.ts";

export const isObject = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function parseObject(line: string): Json | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export const text = (value: unknown): string => (typeof value === "string" ? value : "");

export const list = (value: unknown): Json[] => (Array.isArray(value) ? value.filter((item) => item !== null) : []);

export const entries = (value: unknown): [string, Json | undefined][] => (isObject(value) ? Object.entries(value) : []);

/** Content that is a string, or a list of blocks. */
export const textIn = (content: unknown): string =>
  text(content) ||
  list(content)
    .map((block) => text(block.text))
    .join("\n");

export const isTrue = (value: unknown): boolean => value === true;

export const number = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;

export const sum = (...values: unknown[]): number =>
  values.reduce<number>((total, value) => total + (number(value) ?? 0), 0);

const TELLING_ARGUMENTS = ["command", "cmd", "file_path", "filePath", "path", "pattern", "url", "query", "description"];

/** The part of a tool call's arguments that tells a reader what it does. */
export function toolDetail(input: Json | undefined): string {
  return TELLING_ARGUMENTS.map((key) => text(input?.[key])).find(Boolean) ?? JSON.stringify(input ?? {});
}
