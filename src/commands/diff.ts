import { MIB } from "../platform/files.ts";
import { page } from "../platform/pager.ts";
import { isTerminal, terminalWidth, wantsColour, writeAll } from "../platform/terminal.ts";
import { diffTones, diffView, showControls } from "../view/diff.ts";
import { type DiffStyle, diffStyle } from "./client/diff-style.ts";
import { readRawDiff } from "./client/review.ts";
import { printJson, warn } from "./print/output.ts";
import { type Context, EXIT } from "./program/context.ts";

const LONGEST_DIFF = 128 * MIB;

/** Off a terminal the bytes are git's own, so that they can be applied as a patch. */
export async function diff({ locations, json }: Context, id: number, { stat }: { stat?: boolean }): Promise<number> {
  const found = await readRawDiff(locations, id, { stat, columns: terminalWidth(), maxLength: LONGEST_DIFF });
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
  return diffTones(lines)
    .map((part, index) => tinted(part ? colours[part] : "", lines[index] ?? ""))
    .join("\n");
}

function colouredStat(stat: string, colours: Colours): string {
  return stat.replace(
    /(?<=\| +\d+ )(\+*)(-*)$/gm,
    (_, added, removed) => tinted(colours.new, added) + tinted(colours.old, removed),
  );
}
