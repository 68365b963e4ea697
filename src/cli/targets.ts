import { UsageError } from "../text/errors.ts";

export interface AllOption {
  all?: boolean;
}

/** For verbs that take `NAME` or `--all`, and not both. Undefined is all. */
export function targetOf(name: string | undefined, { all = false }: AllOption): string | undefined {
  if (all === (name !== undefined)) throw new UsageError("give a harness's name, or --all");
  return name;
}
