import { gitAt, orElse } from "../../git/git.ts";
import type { DiffPart } from "../../view/diff.ts";

export interface DiffStyle {
  /** A shell command. */
  pager: string | null;
  /** Escape sequences; null when colour is turned off. */
  colours: Record<DiffPart, string> | null;
}

/** How the user has git show a diff on a terminal. git cannot be left to do it, since it would pass on a file's escapes. */
export async function diffStyle(repository: string): Promise<DiffStyle> {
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
