/** A run's diff, as JSON and for a person to read. */

export interface Diff {
  repository: string;
  base: string;
  tip: string;
  /** As git wrote it, in whatever encodings the files have. */
  bytes: Buffer;
  /** Whether it ends early, for being too long. */
  truncated: boolean;
}

/** Part of the public contract. */
export type DiffView = Omit<Diff, "bytes"> & { text: string };

export const diffView = ({ bytes, ...rest }: Diff): DiffView => ({ ...rest, text: bytes.toString() });

/** git's names for the parts that it colours. */
export type DiffPart = "meta" | "frag" | "old" | "new";

const CONTROL_PICTURES = 0x2400;

/** Shows the characters that a terminal would act on. Whoever reviews a change must see them, so they are not dropped. */
export function showControls(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (control) => {
    const code = control.charCodeAt(0);
    if (code < 0x20) return String.fromCharCode(CONTROL_PICTURES + code);
    return `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/** The part that each line is; null for context. Inside a hunk, `--- x` is a removed line and not a file's name. */
export function diffParts(lines: string[]): (DiffPart | null)[] {
  let inHunk = false;
  return lines.map((line) => {
    if (line.startsWith("diff ")) inHunk = false;
    else if (line.startsWith("@@")) {
      inHunk = true;
      return "frag";
    }
    if (!inHunk) return "meta";
    return line.startsWith("-") ? "old" : line.startsWith("+") ? "new" : null;
  });
}
