import { diffOf } from "../changes/diff.ts";
import type { Locations } from "../config/locations.ts";
import { gitAt, orElse } from "../git/git.ts";
import { MIB } from "../platform/files.ts";
import { page } from "../platform/pager.ts";
import { isTerminal, terminalWidth, wantsColour, writeAll } from "../platform/terminal.ts";
import { type DiffPart, diffParts, diffView, showControls } from "../view/diff.ts";
import { withRun } from "./client/history.ts";
import { printJson, warn } from "./print/output.ts";
import { runNumber } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

const LONGEST_DIFF = 128 * MIB;

export function declare({ verb, act }: Kit): void {
  verb("diff", "what a run changed", "42", "42 --stat")
    .argument("<run>", "a run's number", runNumber)
    .option("--stat", "only a line for each file")
    .action(act(diff));
}

/** Off a terminal the bytes are git's own, so that they can be applied as a patch. */
async function diff({ locations, json }: Context, id: number, { stat }: { stat?: boolean }): Promise<number> {
  const options = { stat, columns: terminalWidth(), maxLength: LONGEST_DIFF };
  const found = await withRun(locations, id, (store) => diffOf(store, id, options));
  if (json) printJson(diffView(found));
  else if (!isTerminal(1)) writeAll(1, found.bytes);
  else {
    const { pager, colours } = await diffStyle(found.repository);
    const safe = showControls(found.bytes.toString());
    const text = colours && wantsColour(1) ? (stat ? colouredStat : colouredPatch)(safe, colours) : safe;
    if (pager === null || !(await page(pager, text))) writeAll(1, text);
  }
  if (!found.truncated) return EXIT.ok;
  warn(`That is only the first ${LONGEST_DIFF / MIB} MiB. For all of it: git diff ${found.base} ${found.tip}`);
  return EXIT.failure;
}

type Colours = NonNullable<DiffStyle["colours"]>;

const tinted = (colour: string, text: string): string => (colour && text ? `${colour}${text}\x1b[m` : text);

function colouredPatch(patch: string, colours: Colours): string {
  const lines = patch.split("\n");
  return diffParts(lines)
    .map((part, index) => tinted(part ? colours[part] : "", lines[index] ?? ""))
    .join("\n");
}

function colouredStat(stat: string, colours: Colours): string {
  return stat.replace(
    /(?<=\| +\d+ )(\+*)(-*)$/gm,
    (_, added, removed) => tinted(colours.new, added) + tinted(colours.old, removed),
  );
}

interface DiffStyle {
  /** A shell command. */
  pager: string | null;
  /** Escape sequences; null when colour is turned off. */
  colours: Record<DiffPart, string> | null;
}

/** How the user has git show a diff on a terminal. git cannot be left to do it, since it would pass on a file's escapes. */
async function diffStyle(repository: string): Promise<DiffStyle> {
  const ask = (...args: string[]): Promise<string> => gitAt(repository)(args).catch(orElse(""));
  const colour = (part: DiffPart, usual: string): Promise<string> =>
    ask("config", "--get-color", `color.diff.${part}`, usual);
  const [forDiff, isColoured, meta, frag, old, added] = await Promise.all([
    ask("config", "pager.diff"),
    ask("config", "--get-colorbool", "color.diff", "true"),
    colour("meta", "bold"),
    colour("frag", "cyan"),
    colour("old", "red"),
    colour("new", "green"),
  ]);
  // `pager.diff` is either a switch or a command, which then stands in for `core.pager`.
  const own = /^(true|yes|on|1|)$/i.test(forDiff) ? [] : ["-c", `core.pager=${forDiff}`];
  const pager = /^(false|no|off|0)$/i.test(forDiff) ? "" : await ask(...own, "var", "GIT_PAGER");
  return { pager: pager || null, colours: isColoured === "true" ? { meta, frag, old, new: added } : null };
}

/** The diff as text that is safe to show. */
export async function readDiff(locations: Locations, id: number): Promise<{ text: string; truncated: boolean }> {
  const { bytes, truncated } = await withRun(locations, id, (store) => diffOf(store, id));
  return { text: showControls(bytes.toString()), truncated };
}
