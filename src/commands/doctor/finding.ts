import type { Harness } from "../../config/model.ts";
import type { Environment } from "../../platform/executable.ts";
import type { Mask } from "../../platform/mask.ts";

type Topic =
  | "config"
  | "serve"
  | "program"
  | "workdir"
  | "secrets"
  | "account"
  | "root"
  | "brakes"
  | "notify"
  | "sources"
  | "forge"
  | "sandbox"
  | "runner";

/** One thing that `doctor` looked at. An error keeps runs from succeeding; a warning may surprise. */
export interface Finding {
  topic: Topic;
  status: "ok" | "warning" | "error";
  message: string;
  /** Null only when all is well. */
  remedy: string | null;
}

/** A harness that loaded, with the environment that its child would get from this shell. */
export interface HarnessWithEnv {
  harness: Harness;
  env: Environment;
  mask: Mask;
  /** The names that its `env` and `env_file` set. */
  declared: Set<string>;
}

export const runsHere = ({ harness }: HarnessWithEnv): boolean => harness.mode === "resident" || !harness.runner;

export const ok = (topic: Topic, message: string): Finding => ({ topic, status: "ok", message, remedy: null });

const fault =
  (status: Finding["status"]) =>
  (topic: Topic, message: string, remedy: string): Finding => ({ topic, status, message, remedy });

export const warning = fault("warning");
export const error = fault("error");

/** The harnesses that a finding is about, in a line however many they are. */
export function named(members: { harness: { name: string } }[]): string {
  const names = [...new Set(members.map((member) => member.harness.name))];
  return names.length > 3 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", ");
}

/** One finding for each group of items that have the same key, so that a fault shared by many is told once. */
export function perGroup<T, R>(items: T[], key: (item: T) => unknown, find: (first: T, group: T[]) => R): R[] {
  const groups = Map.groupBy(items, (item) => JSON.stringify(key(item)));
  return [...groups.values()].map((group) => find(group[0] as T, group));
}
