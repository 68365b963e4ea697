/** Finds the files that a glob matches. Unlike `fs.glob`, it also tells which folders to watch, and which it could not see into. */
import { type Dirent, readdirSync, type Stats, statSync } from "node:fs";
import { join, matchesGlob } from "node:path";
import { statOf } from "../../platform/files.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { codeOf } from "../../text/errors.ts";

/** A scan holds up serve, so it gives up past this many names. */
const MOST_NAMES = 100_000;

const WILDCARD = /[*?[{\\]/;
/** What editors and downloads write on the way to the real file. Those that start with a dot are hidden anyway. */
const TEMPORARY = /^~\$|^#.*#$|^4913$|(~|\.(swp|swx|tmp|part|partial|crdownload|download)|___jb_\w+___)$/i;

export interface Scan {
  /** Regular files, and links to them. */
  files: Map<string, Stats>;
  /** What tells the folder above all the wildcards from another at that path. Empty when there is none. */
  folder: string;
  /** Where a change may bring another match. */
  folders: Set<string>;
  /** By path, what could not be seen and why. Nothing at or below one of them is known to be gone. */
  unseen: Map<string, string>;
  /** How many names it looked at. */
  cost: number;
}

/** `glob` is absolute. One that names a folder stands for the files in it. */
export function scan(glob: string): Scan {
  const found: Scan = { files: new Map(), folder: "", folders: new Set(), unseen: new Map(), cost: 0 };
  const parts = glob.split("/").filter(Boolean);
  if (parts.at(-1) === "**" || statOf(glob)?.isDirectory()) parts.push("*");
  // A folder that exists is meant as it is spelled, brackets and all.
  let base = "/";
  const isPlain = (part = ""): boolean => !WILDCARD.test(part) || statOf(join(base, part)) !== undefined;
  while (parts.length > 1 && isPlain(parts[0])) base = join(base, parts.shift() as string);

  const stats = statOf(base);
  if (stats) found.folder = `${stats.dev} ${stats.ino}`;
  if (/(?<![\\[])\{[^}]*\//.test(parts.join("/"))) found.unseen.set(base, "the glob has a slash between braces");
  else if (stats?.isDirectory()) visit(base, parts, found);
  else found.unseen.set(base, `there is no folder ${abbreviateHome(base)}`);
  if (found.cost > MOST_NAMES)
    found.unseen.set(base, `there are over ${MOST_NAMES.toLocaleString("en")} names in ${abbreviateHome(base)}`);
  return found;
}

function visit(folder: string, parts: string[], found: Scan, entries = entriesOf(folder, found)): void {
  const [part = "", ...rest] = parts;
  if (part === "**") visit(folder, rest, found, entries);
  for (const entry of entries) {
    if (++found.cost > MOST_NAMES) return;
    if (!matches(entry.name, part)) continue;
    const path = join(folder, entry.name);
    // `**` follows no link, which could lead in a circle.
    if (part === "**") {
      if (entry.isDirectory()) visit(path, parts, found);
    } else if (rest.length === 0) addFile(path, found);
    else if (statOf(path)?.isDirectory()) visit(path, rest, found);
  }
}

/** A wildcard passes over hidden and temporary names, unless the glob asks for such. */
function matches(name: string, part: string): boolean {
  if (name === part) return true;
  if (name.startsWith(".") && !part.startsWith(".")) return false;
  if (TEMPORARY.test(name) && !TEMPORARY.test(part)) return false;
  // The prefix keeps Bun from reading a first `!` as "anything but".
  return matchesGlob(`x${name}`, `x${portable(part)}`);
}

/** The runtimes differ on backslashes, and give parentheses a meaning. Both read a character in brackets as itself. */
function portable(part: string): string {
  return part.replace(/\[[!^]?.[^\]]*\]|\\(.)|([()])/gs, (whole, escaped?: string, parenthesis?: string) => {
    const character = escaped ?? parenthesis;
    return character === undefined ? whole : /[*?[\]{}()]/.test(character) ? `[${character}]` : character;
  });
}

function entriesOf(folder: string, found: Scan): Dirent[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    found.folders.add(folder);
    return entries;
  } catch (error) {
    if (codeOf(error) !== "ENOENT") found.unseen.set(folder, cannotRead(folder, error));
    return [];
  }
}

function addFile(path: string, found: Scan): void {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile()) found.files.set(path, stats);
    else if (!stats && path.includes("\uFFFD"))
      found.unseen.set(path, `the name of ${abbreviateHome(path)} is not UTF-8`);
  } catch (error) {
    found.unseen.set(path, cannotRead(path, error));
  }
}

export function cannotRead(path: string, error: unknown): string {
  const code = codeOf(error);
  return `${abbreviateHome(path)} cannot be read (${code === "EACCES" ? "permission denied" : code})`;
}
