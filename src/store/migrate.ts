/** Making a store, and bringing an older one up to this version's format. */

import { linkSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { PRIVATE_FILE } from "../platform/files.ts";
import { isLockedByOther } from "../platform/lock.ts";
import { blockFor } from "../platform/wait.ts";
import { codeOf, messageOf, UserError } from "../text/errors.ts";
import { ownersBeforeTasks } from "./migrations/tasks.ts";
import { livePidOf } from "./owner.ts";
import { MIGRATIONS, SCHEMA_VERSION } from "./schema.ts";

/** The file in the state folder that the one serve holds locked. */
export const SERVE_LOCK = "serve.lock";
export const SERVE_PID = "serve.pid";

/** The store's format. Throws a `UserError` when this version cannot read it at all. */
export function readFormat(handle: DatabaseSync): number {
  let format = 0;
  try {
    format = Number(handle.prepare("PRAGMA user_version").get()?.user_version);
  } catch (error) {
    if (!/not a database/.test(messageOf(error))) throw error;
  }
  if (format > SCHEMA_VERSION) {
    throw new UserError(
      `it is of format ${format}, from a newer Harness; this one reads format ${SCHEMA_VERSION}. Upgrade Harness`,
    );
  }
  if (format < 1) throw new UserError("it is not a Harness store. Move it away to start a new history");
  return format;
}

/** `folder` is the state folder, or null for a new store, which has no files to convert. */
export function applyMigrations(handle: DatabaseSync, from: number, folder: string | null = null): void {
  for (const migration of MIGRATIONS.slice(from)) {
    if (typeof migration === "string") handle.exec(migration);
    else migration(handle, folder);
  }
  handle.exec(`PRAGMA user_version = ${SCHEMA_VERSION}`);
}

/** Builds the file aside and links it into place, so that of many first users none sees it half made. */
export function create(path: string): void {
  withDraftOf(path, (draft) => {
    const handle = new DatabaseSync(draft);
    try {
      handle.exec("PRAGMA fullfsync = ON; BEGIN");
      applyMigrations(handle, 0);
      handle.exec("COMMIT; PRAGMA journal_mode = WAL");
    } finally {
      handle.close();
    }
    try {
      linkSync(draft, path);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  });
}

/** Migrates in one transaction, after a backup. When it throws, closing the handle leaves the store as it was. */
export function migrate(handle: DatabaseSync, path: string): void {
  // A serve of this version also holds serve.lock just before it migrates, so wait a second before refusing.
  for (let tries = 10; readFormat(handle) < SCHEMA_VERSION; tries--) {
    handle.exec("BEGIN IMMEDIATE");
    const format = readFormat(handle);
    const isServed = isLockedByOther(join(dirname(path), SERVE_LOCK));
    if (format < SCHEMA_VERSION && !isServed) {
      const atWork = ownersBeforeTasks(handle).flatMap((owner) => livePidOf(owner) ?? []);
      if (atWork.length > 0)
        throw new UserError(`a run of an older Harness is using it (pid ${atWork[0]}). Let that end, or stop it`);
      backUp(path, format);
      applyMigrations(handle, format, dirname(path));
    }
    handle.exec("COMMIT");
    if (isServed && tries === 0) {
      throw new UserError(
        "an older serve is using it. To upgrade, run `harness daemon stop --keep-runs` and then `harness serve`",
      );
    }
    if (isServed) blockFor(100);
  }
}

/** Through a second connection, since the one that holds the write lock cannot make a copy. */
function backUp(path: string, format: number): void {
  withDraftOf(path, (draft) => {
    const reader = new DatabaseSync(path);
    try {
      reader.prepare("VACUUM INTO ?").run(draft);
    } finally {
      reader.close();
    }
    renameSync(draft, `${path}.format-${format}`);
  });
}

function withDraftOf(path: string, work: (draft: string) => void): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, "", { mode: PRIVATE_FILE });
    work(draft);
  } finally {
    rmSync(draft, { force: true });
  }
}
