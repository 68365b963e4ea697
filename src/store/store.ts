import { existsSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder } from "../platform/files.ts";
import { sha256 } from "../platform/native.ts";
import { messageOf, UserError } from "../text/errors.ts";
import { Alerts } from "./alerts.ts";
import { Backlogs } from "./backlogs.ts";
import { Changes } from "./changes.ts";
import { Database, type OpenOptions } from "./database.ts";
import { Forges } from "./forges.ts";
import { Holds } from "./holds.ts";
import { Messages } from "./messages.ts";
import { Openings } from "./openings.ts";
import { Payloads } from "./payloads.ts";
import { Projects } from "./projects.ts";
import { Quotas } from "./quotas.ts";
import { Residents } from "./residents.ts";
import { RunFolder } from "./run-folder.ts";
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
export class Store {
  readonly folder: string;
  readonly runs: Runs;
  readonly tasks: Tasks;
  readonly backlogs: Backlogs;
  readonly changes: Changes;
  readonly messages: Messages;
  readonly openings: Openings;
  readonly payloads: Payloads;
  readonly slots: Slots;
  readonly sources: Sources;
  readonly forges: Forges;
  readonly standings: Standings;
  readonly holds: Holds;
  readonly quotas: Quotas;
  readonly spend: Spend;
  readonly totals: Totals;
  readonly sessions: Sessions;
  readonly alerts: Alerts;
  readonly projects: Projects;
  readonly residents: Residents;
  readonly #db: Database;

  constructor(folder: string, db: Database) {
    this.folder = folder;
    this.#db = db;
    this.runs = new Runs(db);
    this.tasks = new Tasks(db, this.runs);
    this.backlogs = new Backlogs(db);
    this.changes = new Changes(db);
    this.messages = new Messages(db);
    this.openings = new Openings(db);
    this.payloads = new Payloads(db);
    this.slots = new Slots(db);
    this.sources = new Sources(db);
    this.forges = new Forges(db);
    this.standings = new Standings(db);
    this.holds = new Holds(db);
    this.quotas = new Quotas(db);
    this.spend = new Spend(db);
    this.totals = new Totals(db);
    this.sessions = new Sessions(db);
    this.alerts = new Alerts(db);
    this.projects = new Projects(db);
    this.residents = new Residents(db);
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
    return this.#db.get(OPEN_WORK, now) !== undefined;
  }

  transaction<T>(work: () => T): T {
    return this.#db.transaction(work);
  }

  runFolder(id: number | string): RunFolder {
    return new RunFolder(join(this.folder, "runs", String(id)));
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
    this.#db.close();
  }
}
