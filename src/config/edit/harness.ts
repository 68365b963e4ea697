import { rmSync } from "node:fs";
import { statOf } from "../../platform/files.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { UserError } from "../../text/errors.ts";
import { parseDocument, type Table } from "../document.ts";
import { RESERVED_TABLES } from "../keys.ts";
import { currentProjectFile, type Locations } from "../locations.ts";
import type { Harness } from "../model.ts";
import { headline, isError, type Place, type Problem, reportTo } from "../problem.ts";
import { NAME, NAME_RULE } from "../read/harness.ts";
import { loadMain, loadProject } from "../read/load.ts";
import { type Changes, editTable, removePath } from "./edit.ts";
import { createFile, isReadOnly, type Replacement, readVerbatim, replaceFiles } from "./file.ts";
import { renameKey, renameMentions } from "./rename.ts";
import type { Path } from "./source.ts";

/** Something wrong or doubtful in an edit. */
export interface Remark extends Pick<Problem, "severity" | "message" | "remedy"> {
  /** The key that it is about, `name` for the harness's name, or null for the harness as a whole. */
  key: string | null;
}

/** The tables of a harness that are edited a member at a time. */
export type VariableTable = "env" | "params";

/** What the user wants to be different. */
export interface Wishes {
  /** The name within the file: a new harness's, or an old one's, changed or not. */
  name: string;
  keys: Changes;
  env: Changes;
  params: Changes;
  /** The text for a prompt file that does not exist. */
  newPrompt?: string;
}

/** What an edit would come to. */
export interface Trial {
  /** The config files that would change. */
  files: Replacement[];
  /** The prompt file that does not exist, with the text that it would get. */
  missingPrompt: { path: string; text: string | undefined } | undefined;
  harness: Harness | undefined;
  remarks: Remark[];
}

/** The loader cannot report a missing kind here: it has no key to point at, and a new table is not written yet. */
const NO_KIND: Remark = { severity: "error", key: "harness", message: "choose an agent, or set command", remedy: "" };

/** An edit of one harness, old or new, against the text that its file had when the edit began. */
export class HarnessEdit {
  readonly file: string;
  /** Its name within the file; null for a new harness. */
  readonly key: string | null;
  /** Its keys as the user wrote them: paths are not expanded and no default is filled in. */
  readonly written: Table;
  /** As it loads now. */
  readonly harness: Harness | undefined;
  /** Whether serve takes up a saved edit by itself. */
  readonly isWatched: boolean;
  readonly isReadOnly: boolean;
  readonly locations: Locations;
  readonly #inProject: boolean;
  readonly #text: string;
  readonly #path: Path | undefined;
  readonly #before: Loaded;

  private constructor(locations: Locations, file: string, inProject: boolean, key: string | null) {
    this.locations = locations;
    this.#inProject = inProject;
    this.file = file;
    this.key = key;
    this.#text = readVerbatim(file);
    this.isReadOnly = isReadOnly(file);
    const root = this.#parse(this.#text);
    this.#path = key === null ? undefined : [["harness", key], [key]].find((path) => tableAt(root, path));
    if (key !== null && !this.#path) throw new UserError(`"${key}" is no longer in ${abbreviateHome(file)}`);
    this.written = (this.#path && tableAt(root, this.#path)) ?? new Map();
    this.#before = this.#load([this.#replacement(this.#text)]);
    this.harness = this.#before.harnesses.find(({ name }) => key !== null && name === this.#before.prefix + key);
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
    return new HarnessEdit(this.locations, this.file, this.#inProject, this.key);
  }

  /** Loads the whole config as it would be after the changes. */
  attempt({ name: wanted, keys, env, params, newPrompt }: Wishes): Trial {
    const refusal = wanted === this.key ? undefined : this.#refuseName(wanted);
    // The rest of the form is judged all the same, under the old name or one that cannot be taken.
    const key = refusal ? (this.key ?? crypto.randomUUID()) : wanted;
    const path = this.#path ?? ["harness", key];
    const withEnv = this.#withVariables(editTable(this.#text, path, keys), path, "env", env);
    const text = this.#withVariables(withEnv, path, "params", params);
    const drafts = key === path.at(-1) ? [this.#replacement(text)] : this.#renamed(text, path, key);
    const files = drafts.filter((file) => file.text !== file.expected);
    const { harnesses, problems, prefix } =
      files.length === 0 && newPrompt === undefined ? this.#before : this.#load(drafts);
    const name = prefix + key;
    const own = problems.filter((problem) => problem.harness === name);
    // A large file takes a while to parse, so that is only done when there is a problem to place.
    const table = (own.length > 0 && tableAt(this.#parse(drafts[0]?.text ?? ""), path.with(-1, key))) || new Map();
    const hasKind = ["harness", "command", "argv", "extends"].some((kind) =>
      (keys.has(kind) ? keys : this.written).get(kind),
    );
    const remarks = [
      ...(refusal ? [refusal] : []),
      ...(hasKind ? [] : [NO_KIND]),
      ...own.map((problem) => ({ ...problem, key: keyAt(table, problem) })).filter(({ key }) => hasKind || key),
      ...this.#newErrors(problems.filter((problem) => problem.harness !== name)).map((each) => ({
        ...each,
        key: null,
      })),
    ];
    const harness = harnesses.find((each) => each.name === name);
    const missing = missingPromptFile(harness);
    const prompt = newPrompt?.trim() ? newPrompt.replace(/\n?$/, "\n") : undefined;
    const missingPrompt = missing === undefined ? undefined : { path: missing, text: prompt };
    return { files, missingPrompt, harness, remarks: withNewPrompt(remarks, missing, prompt) };
  }

  /** Writes a trial that has no errors. Throws `ChangedOnDisk` rather than overwrite somebody's work. */
  save({ files, missingPrompt, remarks }: Trial, write = replaceFiles): void {
    const error = remarks.find(isError);
    if (error) throw new UserError(`not saved: ${error.message}`);
    // First, so that serve never loads a config whose prompt is yet to come.
    if (missingPrompt?.text) createFile(missingPrompt.path, missingPrompt.text);
    try {
      write(files);
    } catch (error) {
      if (missingPrompt?.text) rmSync(missingPrompt.path);
      throw error;
    }
  }

  /** Takes the harness out of its file, unless the rest of the config needs it. */
  delete(write = replaceFiles): void {
    const files = [this.#replacement(this.#path ? removePath(this.#text, this.#path) : this.#text)];
    const [error] = this.#newErrors(this.#load(files).problems);
    if (error) throw new UserError(`not deleted, since that would break the config: ${error.message}`);
    write(files);
  }

  #replacement(text: string): Replacement {
    return { path: this.file, expected: this.#text, text };
  }

  /** New variables join the existing table. With none, they become dotted keys beside the harness's other keys. */
  #withVariables(text: string, path: Path, table: VariableTable, changes: Changes): string {
    return this.written.has(table)
      ? editTable(text, [...path, table], changes)
      : editTable(text, path, changes, [table]);
  }

  /** The harness's own file first. The main config and its drop-ins may mention it too, a project's harness by its full name. */
  #renamed(text: string, path: Path, name: string): Replacement[] {
    const { prefix, mainFiles } = this.#before;
    const old = this.key ?? "";
    const inFull = (source: string): string => renameMentions(source, prefix + old, prefix + name);
    const others = mainFiles
      .filter((file) => file !== this.file)
      .map((file) => ({ path: file, expected: readVerbatim(file) }))
      .filter(({ expected }) => expected.includes(prefix + old));
    for (const other of others) this.#parse(other.expected, other.path);
    return [
      this.#replacement(inFull(renameMentions(renameKey(text, path, name), old, name))),
      ...others.map((other) => ({ ...other, text: inFull(other.expected) })),
    ];
  }

  #refuseName(key: string): Remark | undefined {
    const { harnesses, prefix } = this.#before;
    const refusal = (message: string, remedy: string): Remark => ({ severity: "error", key: "name", message, remedy });
    if (key === "") return refusal("the harness needs a name", "");
    if (!NAME.test(key)) return refusal("that is not a usable name", NAME_RULE);
    if (this.#path?.length === 1 && RESERVED_TABLES.includes(key))
      return refusal(`[${key}] means something else in a config`, "Choose another name.");
    const taken = harnesses.find((harness) => harness.name === prefix + key);
    return taken && refusal(`that name is taken, in ${abbreviateHome(taken.file)}`, "Choose another.");
  }

  /** Errors that were there already do not stand in the way, or two broken harnesses could never be mended. */
  #newErrors(problems: Problem[]): Problem[] {
    const identity = ({ harness, message }: Problem): string => `${harness}/${message.replace(/:\d+:\d+/, "")}`;
    const known = new Set(this.#before.problems.map(identity));
    return problems.filter((problem) => isError(problem) && !known.has(identity(problem)));
  }

  #load(files: Replacement[]): Loaded {
    const drafts = new Map(files.map(({ path, text }) => [path, asLoaded(text)]));
    const main = loadMain(this.locations, drafts);
    const project = this.#inProject ? loadProject(this.file, main.settings, drafts) : undefined;
    return {
      ...(project ?? main),
      prefix: project ? `${project.name}/` : "",
      isWatched: main.settings.watchConfig,
      mainFiles: main.sources.filter(
        (path) => path === main.path || (path.endsWith(".toml") && statOf(path)?.isFile()),
      ),
    };
  }

  #parse(text: string, file = this.file): Table {
    const problems: Problem[] = [];
    const root = parseDocument(file, asLoaded(text), reportTo(problems));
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
  /** The main config and its drop-ins. */
  mainFiles: string[];
}

export const asLoaded = (text: string): string => text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");

function missingPromptFile(harness: Harness | undefined): string | undefined {
  const prompt = harness?.mode === "oneshot" ? harness.prompt : null;
  return prompt?.kind === "file" && !statOf(prompt.path) ? prompt.path : undefined;
}

/** The remarks as they would be once a missing prompt file had been given `text`. */
function withNewPrompt(remarks: Remark[], missing: string | undefined, text: string | undefined): Remark[] {
  const isAboutIt = ({ message }: Remark): boolean =>
    /^prompt_\w*file /.test(message) && message.endsWith(`: ${missing}`);
  if (text === undefined)
    return remarks.map((each) =>
      isAboutIt(each) ? { ...each, remedy: "Type its text below, or name another." } : each,
    );
  if (missing) return remarks.filter((remark) => !isAboutIt(remark));
  const message = "prompt_file names no missing file, so the text typed for one would be lost";
  return [
    ...remarks,
    { severity: "error", key: "prompt_file", message, remedy: "Name a new file, or clear the text." },
  ];
}

function tableAt(table: Table, [key, ...rest]: Path): Table | undefined {
  if (key === undefined) return table;
  const value = table.get(key)?.value;
  return value instanceof Map ? tableAt(value, rest) : undefined;
}

function keyAt(table: Table, { file, line, column }: Place): string | null {
  const isHere = (place: Place): boolean => place.file === file && place.line === line && place.column === column;
  return [...table].find(([, entry]) => isHere(entry.place) || isHere(entry.keyPlace))?.[0] ?? null;
}
