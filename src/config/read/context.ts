/** What the readers of a harness's parts share. */
import type { Fields, TableContext } from "../fields.ts";
import type { HARNESS_KEYS } from "../keys.ts";
import type { Harness, Runner } from "../model.ts";
import type { Webhook } from "../webhook.ts";
import type { FileChecks } from "./file-checks.ts";

export type HarnessFields = Fields<typeof HARNESS_KEYS>;
export type CommonPart = Omit<Harness, "mode">;

/** What the table of a harness, or of one of its roles, is read with. */
export interface HarnessContext extends TableContext {
  files: FileChecks;
  declaredWebhooks: Webhook[];
  runners: Map<string, Runner>;
  /** `[daemon] sandbox`. */
  confinesGuarded: boolean;
}

export const opensPulls = ({ values, has }: HarnessFields): boolean => values.pull_request || has("issues");

export const hasWorktree = (fields: HarnessFields): boolean =>
  fields.values.worktree || fields.has("loop") || opensPulls(fields);
