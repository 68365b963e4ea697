import { existsSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder } from "../platform/files.ts";
import { sha256 } from "../platform/native.ts";
import { messageOf, UserError } from "../text/errors.ts";
import { Alerts } from "./alerts.ts";
import { Backlogs } from "./backlogs.ts";
import { Changes } from "./changes.ts";
import { Database, type OpenOptions, Queries } from "./database.ts";
import { Forges } from "./forges.ts";
import { Holds } from "./holds.ts";
import { Messages } from "./messages.ts";
import { Openings } from "./openings.ts";
import { Payloads } from "./payloads.ts";
import { Projects } from "./projects.ts";
import { Quotas } from "./quotas.ts";
import { Residents } from "./residents.ts";
import { type RunFolder, runFolderAt } from "./run-folder.ts";
import { Runs } from "./runs.ts";
import { Sessions } from "./sessions.ts";
import { Slots } from "./slots.ts";
import { Sources } from "./sources.ts";
import { Spend } from "./spend.ts";
import { Standings } from "./standings.ts";
import { Tasks } from "./tasks.ts";
import { Totals } from "./totals.ts";

const FILE = "harness.db";

const OPEN_WORK = `SELECT 1 FROM tasks INDEXED BY tasks_open WHERE state != 'closed' AND state IN ('queued', 'running')
  UNION ALL SELECT 1 FROM outbox WHERE given_up = 0
  UNION ALL SELECT 1 FROM holds WHERE until > ?
  LIMIT 1`;

/** Everything that Harness remembers: one SQLite file, and a folder for each run. */
export class Store extends Queries {
  readonly folder: string;
  readonly runs = new Runs(this.db);
  readonly tasks = new Tasks(this.db, this.runs);
  readonly backlogs = new Backlogs(this.db);
  readonly changes = new Changes(this.db);
  readonly messages = new Messages(this.db);
  readonly openings = new Openings(this.db);
  readonly payloads = new Payloads(this.db);
  readonly slots = new Slots(this.db);
  readonly sources = new Sources(this.db);
  readonly forges = new Forges(this.db);
  readonly standings = new Standings(this.db);
  readonly holds = new Holds(this.db);
  readonly quotas = new Quotas(this.db);
  readonly spend = new Spend(this.db);
  readonly totals = new Totals(this.db);
  readonly sessions = new Sessions(this.db);
  readonly alerts = new Alerts(this.db);
  readonly projects = new Projects(this.db);
  readonly residents = new Residents(this.db);

  constructor(folder: string, db: Database) {
    super(db);
    this.folder = folder;
  }

  static open(folder: string, options?: OpenOptions): Store {
    const path = join(folder, FILE);
    try {
      makePrivateFolder(folder);
      return new Store(folder, Database.open(path, options));
    } catch (error) {
      throw new UserError(`cannot open the store ${path}: ${messageOf(error)}`);
    }
  }

  /** For reading: where there is no store yet, an empty one that leaves nothing on disk. */
  static peek(folder: string, options?: OpenOptions): Store {
    return existsSync(join(folder, FILE)) ? Store.open(folder, options) : new Store(folder, Database.inMemory());
  }

  get path(): string {
    return join(this.folder, FILE);
  }

  /** The files of which one changes with each write. */
  files(): string[] {
    return [this.path, `${this.path}-wal`];
  }

  /** Whether there is a queued or running task, a waiting alert or a hold in force. */
  hasOpenWork(now: number): boolean {
    return this.db.get(OPEN_WORK, now) !== undefined;
  }

  transaction<T>(work: () => T): T {
    return this.db.transaction(work);
  }

  runFolder(id: number | string): RunFolder {
    return runFolderAt(join(this.folder, "runs", String(id)));
  }

  worktreeOf(id: number | string): string {
    return join(this.folder, "worktrees", String(id));
  }

  /** Where the agent of a task works when its harness has no `workdir`. */
  ownFolderOf(task: number | string): string {
    return join(this.folder, "folders", String(task));
  }

  /** A resident's output as it wrote it, and as lines of masked text. */
  residentLogs(harness: string): { raw: string; text: string } {
    const folder = join(this.folder, "residents", sha256(harness).slice(0, 16));
    return { raw: join(folder, "raw.log"), text: join(folder, "text.log") };
  }

  /** The same for every run of the harness, since a CLI may show the model this path. */
  systemPromptOf(harness: string): string {
    return join(this.folder, "system-prompts", `${sha256(harness).slice(0, 16)}.md`);
  }

  close(): void {
    this.db.close();
  }
}
