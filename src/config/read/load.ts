import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { FileError, missingRemedy, statOf } from "../../platform/files.ts";
import { canonical, home } from "../../platform/paths.ts";
import { codeOf } from "../../text/errors.ts";
import { chainProblems, followersIn, projectOf } from "../chains.ts";
import { parseDocument, readConfigText, type Table } from "../document.ts";
import { type Fields, readFields, type TableContext } from "../fields.ts";
import { FOREIGN } from "../foreign-keys.ts";
import { PROJECT_KEYS, SERVER_KEYS, TOP_KEYS } from "../keys.ts";
import type { Locations } from "../locations.ts";
import {
  type ConfigFile,
  envFilesOf,
  type Harness,
  type MainConfig,
  type Project,
  promptFilesOf,
  type Settings,
  type TasksTable,
} from "../model.ts";
import { addressOf, type Place, type Problem, reportTo, topOf } from "../problem.ts";
import { inDialect } from "./dialect.ts";
import { FileChecks } from "./file-checks.ts";
import { type FileContext, NAME, NAME_RULE, readHarness } from "./harness.ts";
import { Presets } from "./presets.ts";
import { readProfiles } from "./profiles.ts";
import { readSettings } from "./settings.ts";
import { readTasksTable } from "./tasks.ts";

/** Texts to load in place of what is on disk, by path: how an edit is tried before it is saved. */
export type Drafts = ReadonlyMap<string, string>;

type Top = Fields<typeof TOP_KEYS>;
type TableName = keyof typeof TOP_KEYS;

const SHARED_TABLES: TableName[] = ["harness", "preset"];
const MAIN_TABLES = (Object.keys(TOP_KEYS) as TableName[]).filter((name) => name !== "project");

/** The main config with its drop-ins. It never throws: what is wrong is in `problems`. A missing default file is empty. */
export function loadMain(at: Pick<Locations, "config" | "isDefault" | "isExplicit">, drafts?: Drafts): MainConfig {
  const load = new Load(at.config, drafts);
  const absent = !at.isExplicit && !statOf(at.config) && !drafts?.has(at.config);
  const { top, context } = load.file(at.config, MAIN_TABLES, absent);
  const server = readFields(SERVER_KEYS, top.values.server, context, FOREIGN.server);
  const settings = readSettings(top, server, context);
  const folder = server.values.harness_d;
  const dropIns = (folder ? load.dropIns(folder, server.at("harness_d")) : []).map(
    (path) => load.file(path, SHARED_TABLES).top,
  );
  load.harnesses([top, ...dropIns], {
    defaultWorkdir: at.isDefault ? home() : dirname(at.config),
    project: null,
    settings,
  });
  const profiles = readProfiles(top.values.profile, load.found, context);
  const loaded = load.result();
  const podFiles = [...settings.runners.values()].flatMap(({ podFile }) => podFile ?? []);
  const forgeFiles = settings.forges.flatMap(({ secretFiles }) => secretFiles).filter((path) => path !== at.config);
  const named = [settings.webhooks.files, settings.metrics.tokenFile ?? [], podFiles, forgeFiles].flat();
  return { ...loaded, sources: [...loaded.sources, ...named], settings, profiles, dropInFolder: folder ?? null };
}

/** A project's `harness.toml`. It takes its settings from the main config. */
export function loadProject(path: string, settings: Settings, drafts?: Drafts): Project {
  const load = new Load(path, drafts);
  const { top, context } = load.file(path, [...SHARED_TABLES, "tasks", "project"]);
  const { values, at } = readFields(PROJECT_KEYS, top.values.project, context);
  const name = values.name ?? basename(dirname(path));
  if (NAME.test(name)) load.harnesses([top], { defaultWorkdir: dirname(path), project: name, settings });
  else context.report.error(at("name"), `"${name}" is not a usable project name`, `Set [project] name. ${NAME_RULE}`);
  return { ...load.result(), name };
}

/** What has been found so far in a file and its drop-ins. */
class Load {
  readonly found: Harness[] = [];
  readonly #path: string;
  readonly #drafts: Drafts | undefined;
  readonly #problems: Problem[] = [];
  readonly #report = reportTo(this.#problems);
  readonly #sources: string[] = [];
  readonly #afterPlaces = new Map<string, Place>();
  #tasks: TasksTable | null = null;

  constructor(path: string, drafts: Drafts | undefined) {
    this.#path = path;
    this.#drafts = drafts;
  }

  file(path: string, allowed: TableName[], absent = false): { top: Top; context: TableContext } {
    this.#sources.push(path);
    const root = (!absent && this.#parse(path)) || new Map();
    const context = { place: topOf(path), report: this.#report };
    return { top: readFields(TOP_KEYS, inDialect(root, allowed, context), context, FOREIGN.top), context };
  }

  /** A harness may extend a preset, or run after a harness, of any of the files. */
  harnesses(tops: Top[], around: Pick<FileContext, "defaultWorkdir" | "project" | "settings">): void {
    const presets = new Presets(
      tops.flatMap((top) => top.values.preset ?? []),
      this.#problems,
    );
    const context = { ...around, presets, files: new FileChecks(), afterPlaces: this.#afterPlaces };
    const declared = new Map<string, Place>();
    for (const [key, entry] of tops.flatMap((top) => [...(top.values.harness ?? [])])) {
      const earlier = declared.get(key);
      if (earlier) {
        const message = `it is declared twice; the first is at ${addressOf(earlier)}`;
        reportTo(this.#problems, key).error(entry.keyPlace, message, "Rename or remove one of them.");
        continue;
      }
      declared.set(key, entry.keyPlace);
      const harness = readHarness(key, entry, context, this.#problems);
      if (harness) this.found.push(harness);
    }
    const [top] = tops;
    if (top?.values.tasks) this.#tasks = readTasksTable(top.values.tasks, top.at("tasks"), context, this.#problems);
    if (this.#afterPlaces.size > 0) this.#checkChains(around.project ?? undefined);
  }

  #checkChains(project: string | undefined): void {
    const byName = new Map(this.found.map((harness) => [harness.name, harness]));
    const followers = followersIn({ harnesses: this.found, afterPlaces: this.#afterPlaces });
    for (const problem of chainProblems(followers, byName, (name) => projectOf(name) === project)) {
      this.#problems.push(problem);
      (byName.get(problem.harness ?? "") as Harness).error ??= problem.message;
    }
  }

  dropIns(folder: string, place: Place): string[] {
    this.#sources.push(folder);
    try {
      const main = canonical(this.#path);
      // Editors keep lock and swap files under names that start with a dot.
      const names = readdirSync(folder).filter((name) => name.endsWith(".toml") && !name.startsWith("."));
      const paths = names.sort().map((name) => join(folder, name));
      return paths.filter((path) => canonical(path) !== main);
    } catch (error) {
      const fault = codeOf(error) === "ENOENT" ? "does not exist" : `is not a readable folder (${codeOf(error)})`;
      this.#report.error(
        place,
        `harness_d ${fault}: ${folder}`,
        missingRemedy(folder, "Create the folder, or remove harness_d."),
      );
      return [];
    }
  }

  result(): ConfigFile {
    const order = new Map(this.#sources.map((path, index) => [path, index]));
    const rank = (problem: Problem): number => order.get(problem.file) ?? 0;
    const problems = this.#problems.sort((a, b) => rank(a) - rank(b) || a.line - b.line || a.column - b.column);
    // Mending a broken harness may mean creating its prompt file, with the config left as it is.
    const awaited = this.found.flatMap((harness) =>
      harness.error === null
        ? []
        : [...envFilesOf(harness), ...(harness.mode === "oneshot" ? promptFilesOf(harness) : [])],
    );
    return {
      path: this.#path,
      harnesses: this.found,
      tasks: this.#tasks,
      afterPlaces: this.#afterPlaces,
      problems,
      sources: [...this.#sources, ...awaited],
    };
  }

  #parse(path: string): Table | undefined {
    try {
      return parseDocument(path, this.#drafts?.get(path) ?? readConfigText(path), this.#report);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.#report.error(topOf(path), `the config file ${error.message}`, error.remedy);
      return undefined;
    }
  }
}
