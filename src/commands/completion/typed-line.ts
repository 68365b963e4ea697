/** bash neither unquotes the words that it hands to a completion nor quotes the replies, so both are done here. */

type Quote = "" | "'" | '"';

interface TypedLine {
  /** Unquoted. The last is the one at the cursor, and may be empty. */
  words: string[];
  /** The quote that is still open at the cursor. */
  quote: Quote;
}

export function readLine(line: string): TypedLine {
  const words: string[] = [];
  let word: string | undefined;
  let quote: Quote = "";
  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    if (quote === "" && /[ \t\n]/.test(character)) {
      if (word !== undefined) words.push(word);
      word = undefined;
      continue;
    }
    word ??= "";
    if (character === "\\" && (quote === "" || (quote === '"' && /["$`\\]/.test(line.charAt(at + 1))))) {
      word += line.charAt(++at);
    } else if (character === quote) quote = "";
    else if (quote === "" && (character === "'" || character === '"')) quote = character;
    else word += character;
  }
  return { words: [...words, word ?? ""], quote };
}

/** What to type, inside the open quote if there is one, for the shell to read back exactly `text`. */
export function quoted(text: string, quote: Quote): string {
  if (quote === "'") return text.replaceAll("'", "'\\''");
  // Nothing keeps history expansion off a `!` between double quotes.
  if (quote === '"') return text.replace(/["$`\\]/g, "\\$&").replaceAll("!", '"\\!"');
  return text.replace(/[^\w%+,./:=\u0080-\uffff-]/g, "\\$&");
}
