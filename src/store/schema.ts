import type { DatabaseSync } from "node:sqlite";
import { addTablesAndColumns } from "./migrations/additions.ts";
import { ALERTS } from "./migrations/alerts.ts";
import { EVENTS } from "./migrations/events.ts";
import { FIRST } from "./migrations/first.ts";
import { PARALLEL } from "./migrations/parallel.ts";
import { convertPlans } from "./migrations/plans.ts";
import { REVIEW } from "./migrations/review.ts";
import { RUNNERS } from "./migrations/runners.ts";
import { SANDBOX } from "./migrations/sandbox.ts";
import { SOURCES } from "./migrations/sources.ts";
import { SPEND } from "./migrations/spend.ts";
import { introduceTasks } from "./migrations/tasks.ts";
import { TOTALS } from "./migrations/totals.ts";

/** SQL, or a function that may also convert files in the state folder. A kill may have such a function run twice. */
export type Migration = string | ((handle: DatabaseSync, folder: string | null) => void);

/** Each takes a store from one format to the next. One that has been released never changes. */
export const MIGRATIONS: Migration[] = [
  FIRST,
  SPEND,
  ALERTS,
  REVIEW,
  EVENTS,
  SOURCES,
  SANDBOX,
  RUNNERS,
  PARALLEL,
  TOTALS,
  convertPlans,
  introduceTasks,
  addTablesAndColumns,
];

/** The format that this version writes, kept in SQLite's `user_version`. */
export const SCHEMA_VERSION = MIGRATIONS.length;
