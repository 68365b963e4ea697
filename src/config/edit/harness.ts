import { abbreviateHome } from "../../platform/paths.ts";
import { UserError } from "../../text/errors.ts";
import { parseDocument, type Table } from "../document.ts";
import { currentProjectFile, type Locations } from "../locations.ts";
import type { Harness } from "../model.ts";
import { headline, isError, type Place, type Problem, reportTo } from "../problem.ts";
import { NAME, NAME_RULE } from "../read/harness.ts";
import { loadMain, loadProject } from "../read/load.ts";
import { type Changes, editTable, removePath } from "./edit.ts";
import { isReadOnly, readVerbatim, replaceFile } from "./file.ts";
import type { Path } from "./source.ts";

/** Something wrong or doubtful in an edit. */
export interface Remark extends Pick<Problem, "severity" | "message" | "remedy"> {
  /** The key that it is about, `name` for the harness's name, or null for the harness as a whole. */
  key: string | null;
}

/** What an edit would come to. */
export interface Trial {
  text: string;
  harness: Harness | undefined;
  remarks: Remark[];
}

/** The loader has no key to pin this on, and cannot say it of a table that is yet to be written. */
const NO_KIND: Remark = { severity: "error", key: "harness", message: "choose an agent, or set command", remedy: "" };

/** One harness, or the place for a new one, in its file as that was when this was made. */
export class HarnessEdit {
  readonly file: string;
  /** Its name within the file; null for a new harness. */
  readonly key: string | null;
  /** Its keys as the user wrote them: paths are not expanded and no default is filled in. */
  readonly written: Table;
  /** Whether serve takes up a saved edit by itself. */
  readonly isWatched: boolean;
  readonly isReadOnly: boolean;
  readonly #locations: Locations;
  readonly #inProject: boolean;
  readonly #text: string;
  readonly #path: Path | undefined;
  readonly #before: Loaded;

  private constructor(locations: Locations, file: string, inProject: boolean, key: string | null) {
    this.#locations = locations;
    this.#inProject = inProject;
    this.file = file;
    this.key = key;
    this.#text = readVerbatim(file);
    this.isReadOnly = isReadOnly(file);
    const root = this.#parse(this.#text);
    this.#path = key === null ? undefined : [["harness", key], [key]].find((path) => tableAt(root, path));
    if (key !== null && !this.#path) throw new UserError(`"${key}" is no longer in ${abbreviateHome(file)}`);
    this.written = (this.#path && tableAt(root, this.#path)) ?? new Map();
    this.#before = this.#load(this.#text);
    this.isWatched = this.#before.isWatched;
  }

  /** Throws a `UserError` when the file cannot be parsed. */
  static of(locations: Locations, { name, file }: Pick<Harness, "name" | "file">): HarnessEdit {
    return new HarnessEdit(locations, file, name.includes("/"), name.slice(name.indexOf("/") + 1));
  }

  /** A new harness goes into the current project or, outside one, the main config. */
  static ofNew(locations: Locations): HarnessEdit {
    const project = currentProjectFile(locations);
    return new HarnessEdit(locations, project ?? locations.config, project !== undefined, null);
  }

  /** The same harness, in the file as it is now. */
  reopened(): HarnessEdit {
    return new HarnessEdit(this.#locations, this.file, this.#inProject, this.key);
  }

  /** Loads the whole config as it would be after the changes. `key` names a new harness. */
  attempt(key: string, changes: Changes): Trial {
    const refusal = this.key === null ? this.#refuseName(key) : undefined;
    // The rest of the form is judged all the same, under a name that cannot be taken.
    const used = refusal ? crypto.randomUUID() : key;
    const path = this.#path ?? ["harness", used];
    const text = editTable(this.#text, path, changes);
    const { harnesses, problems, prefix } = text === this.#text ? this.#before : this.#load(text);
    const name = prefix + used;
    const own = problems.filter((problem) => problem.harness === name);
    // A large file takes a while to parse, so that is only done when there is a problem to place.
    const table = (own.length > 0 && tableAt(this.#parse(text), path)) || new Map();
    const hasKind = ["harness", "command"].some((kind) => (changes.has(kind) ? changes : this.written).get(kind));
    const remarks = [
      ...(refusal ? [refusal] : []),
      ...(hasKind ? [] : [NO_KIND]),
      ...own.map((problem) => ({ ...problem, key: keyAt(table, problem) })).filter(({ key }) => hasKind || key),
      ...this.#newErrors(problems.filter((problem) => problem.harness !== name)).map((each) => ({
        ...each,
        key: null,
      })),
    ];
    return { text, harness: harnesses.find((harness) => harness.name === name), remarks };
  }

  /** Writes a trial that has no errors. Throws `ChangedOnDisk` rather than overwrite somebody's work. */
  save({ text, remarks }: Trial): void {
    const error = remarks.find(isError);
    if (error) throw new UserError(`not saved: ${error.message}`);
    if (text !== this.#text) replaceFile(this.file, this.#text, text);
  }

  /** Takes the harness out of its file, unless the rest of the config needs it. */
  delete(): void {
    const text = this.#path ? removePath(this.#text, this.#path) : this.#text;
    const [error] = this.#newErrors(this.#load(text).problems);
    if (error) throw new UserError(`not deleted, since that would break the config: ${error.message}`);
    replaceFile(this.file, this.#text, text);
  }

  #refuseName(key: string): Remark | undefined {
    const { harnesses, prefix } = this.#before;
    const refusal = (message: string, remedy: string): Remark => ({ severity: "error", key: "name", message, remedy });
    if (key === "") return refusal("the harness needs a name", "");
    if (!NAME.test(key)) return refusal("that is not a usable name", NAME_RULE);
    const taken = harnesses.find((harness) => harness.name === prefix + key);
    return taken && refusal(`that name is taken, in ${abbreviateHome(taken.file)}`, "Choose another.");
  }

  /** Errors that were there already do not stand in the way, or two broken harnesses could never be mended. */
  #newErrors(problems: Problem[]): Problem[] {
    const identity = ({ harness, message }: Problem): string => `${harness}/${message.replace(/:\d+:\d+/, "")}`;
    const known = new Set(this.#before.problems.map(identity));
    return problems.filter((problem) => isError(problem) && !known.has(identity(problem)));
  }

  #load(text: string): Loaded {
    const drafts = new Map([[this.file, asLoaded(text)]]);
    const main = loadMain(this.#locations, drafts);
    const project = this.#inProject ? loadProject(this.file, main.settings, drafts) : undefined;
    return { ...(project ?? main), prefix: project ? `${project.name}/` : "", isWatched: main.settings.watchConfig };
  }

  #parse(text: string): Table {
    const problems: Problem[] = [];
    const root = parseDocument(this.file, asLoaded(text), reportTo(problems));
    if (!root) throw new UserError(`${problems.map(headline)}. Mend that in an editor first`);
    return root;
  }
}

interface Loaded {
  harnesses: Harness[];
  problems: Problem[];
  /** What comes before a key in a harness's name. */
  prefix: string;
  isWatched: boolean;
}

const asLoaded = (text: string): string => text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");

function tableAt(table: Table, [key, ...rest]: Path): Table | undefined {
  if (key === undefined) return table;
  const value = table.get(key)?.value;
  return value instanceof Map ? tableAt(value, rest) : undefined;
}

function keyAt(table: Table, { line, column }: Place): string | null {
  const isHere = (place: Place): boolean => place.line === line && place.column === column;
  return [...table].find(([, entry]) => isHere(entry.place) || isHere(entry.keyPlace))?.[0] ?? null;
}
