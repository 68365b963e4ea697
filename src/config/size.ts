/** Measures a TOML text before it is parsed. The parser takes about a kilobyte for each item, so bytes are a poor limit. */

const MAX_LINES = 500_000;
const MAX_ITEMS = 500_000;
/** The parser passes a string's characters as arguments of one call, which overflows the stack somewhere above this. */
const SAFE_STRING_LENGTH = 100_000;

/** The limit that the text exceeds, if any, and the line on which it does. */
export function exceededLimit(text: string): { line: number; limit: string } | undefined {
  // Each line and each item takes at least one character.
  if (text.length <= Math.min(MAX_LINES, MAX_ITEMS)) return undefined;
  if (lineAt(text, text.length - 1) > MAX_LINES)
    return { line: MAX_LINES + 1, limit: `${MAX_LINES.toLocaleString("en")} lines` };
  let count = 0;
  const start = findItem(text, () => ++count > MAX_ITEMS);
  if (start === undefined) return undefined;
  return { line: lineAt(text, start), limit: `${MAX_ITEMS.toLocaleString("en")} keys, values and comments` };
}

export function lineOfLongString(text: string): number | undefined {
  const start = findItem(text, (first, length) => first in STRING_ENDS && length > SAFE_STRING_LENGTH);
  return start === undefined ? undefined : lineAt(text, start);
}

/** What ends a string, by its opening quotes. Escapes are matched too, so that they can be stepped over. */
const STRING_ENDS = { '"': /\\.|["\n]/g, "'": /['\n]/g, '"""': /\\.|"{3,5}/g, "'''": /'{3,5}/g };

/** The offset of the first item that `matches`. An item is a comment, a string, a bare word or an opening bracket. */
function findItem(text: string, matches: (firstCharacter: string, length: number) => boolean): number | undefined {
  const starts = /("""|'''|["'])|#[^\r\n]*|[[{]|[^ \t\r\n#"'[\]{}=,.]+/g;
  for (let item = starts.exec(text); item; item = starts.exec(text)) {
    const quotes = item[1] as keyof typeof STRING_ENDS | undefined;
    if (quotes) starts.lastIndex = endOfString(text, starts.lastIndex, STRING_ENDS[quotes]);
    if (matches(text.charAt(item.index), starts.lastIndex - item.index)) return item.index;
  }
  return undefined;
}

function endOfString(text: string, from: number, ends: RegExp): number {
  ends.lastIndex = from;
  for (let end = ends.exec(text); end; end = ends.exec(text)) if (!end[0].startsWith("\\")) return ends.lastIndex;
  return text.length;
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
