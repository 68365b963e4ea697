/** Hiding secrets in text. */
import { plain } from "../text/plain.ts";
import { CUT } from "./line-reader.ts";

/** Shorter values, such as `1` or `true`, are not secrets, and masking them would only mangle text. */
export const SHORTEST_SECRET = 8;
const SHORTEST_FRAGMENT = 4;
export const HIDDEN = "***";

const JSON_ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;
/** How many times over a secret may have been put in a JSON string. */
const DEEPEST_JSON = 5;
/** The most that a cut can leave of an escape. */
const BROKEN_ESCAPE = 5;

export type Mask = (text: string) => string;

type Span = [start: number, end: number];
type Search = (text: string) => Span[];

export function maskOf(values: string[]): Mask {
  // Output is read by the line.
  const forms = values.flatMap((value) => [value, ...value.split("\n").map((line) => line.trim())]);
  const secrets = [...new Set(forms)].filter((form) => form.length >= SHORTEST_SECRET);
  if (secrets.length === 0) return (text) => text;

  const [whole, fragments] = [searchForWhole(secrets), searchAtCuts(secrets)];
  const search: Search = (text) => (text.includes(CUT) ? whole(text).concat(fragments(text)) : whole(text));
  const hide: Mask = (text) => hideSpans(text, searchThroughJson(text, search, DEEPEST_JSON));
  return (text) => {
    const [masked, stripped] = [hide(text), plain(text)];
    if (stripped === text) return masked;
    // A value with colour codes inside, as grep prints a match, would come together again when they are stripped.
    const shown = plain(masked);
    const [strippedFirst, maskedFirst] = [hide(stripped), hide(shown)];
    const safest = strippedFirst.length < maskedFirst.length ? strippedFirst : maskedFirst;
    return safest === shown ? masked : safest;
  };
}

/** Spans that overlap are hidden as one, so that no secret's end shows from behind another. */
function hideSpans(text: string, spans: Span[]): string {
  let masked = "";
  let done = 0;
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= done) masked += text.slice(done, start) + HIDDEN;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}

function searchForWhole(secrets: string[]): Search {
  return (text) => {
    const spans: Span[] = [];
    for (const secret of secrets) {
      // A secret may overlap itself.
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1))
        spans.push([at, at + secret.length]);
    }
    return spans;
  };
}

/** Finds what is left of a secret on either side of a place where text was dropped. */
function searchAtCuts(secrets: string[]): Search {
  const longest = secrets.reduce((most, secret) => Math.max(most, secret.length), 0);
  const reach = longest + BROKEN_ESCAPE;
  const [opening, reversedEnding] = [openingAtEnd(secrets), openingAtEnd(secrets.map(reversed))];
  return (text) => {
    const spans: Span[] = [];
    let start = 0;
    for (const piece of text.split(CUT)) {
      const end = start + piece.length;
      const head = start > 0 ? reversedEnding(reversed(piece.slice(0, reach))) : 0;
      const tail = end < text.length ? opening(piece.slice(-reach)) : 0;
      if (head > 0) spans.push([start, start + head]);
      if (tail > 0) spans.push([end - tail, end]);
      start = end + CUT.length;
    }
    return spans;
  };
}

const reversed = (text: string): string => text.split("").reverse().join("");

/** Measures how much of a text's end is the opening of a secret, perhaps with half an escape after it. */
function openingAtEnd(secrets: string[]): (text: string) => number {
  const byOpening = Map.groupBy(secrets, (secret) => secret.slice(0, SHORTEST_FRAGMENT));
  return (text) => {
    for (let start = 0; start + SHORTEST_FRAGMENT <= text.length; start++) {
      const candidates = byOpening.get(text.slice(start, start + SHORTEST_FRAGMENT));
      if (!candidates) continue;
      const fragment = text.slice(start, Math.max(start + SHORTEST_SECRET, text.length - BROKEN_ESCAPE));
      if (candidates.some((secret) => secret.length > fragment.length && secret.startsWith(fragment)))
        return text.length - start;
    }
    return 0;
  };
}

const ESCAPED_CONTROLS: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

function characterOf(escaped: string): string {
  const letter = escaped.charAt(1);
  if (letter === "u") return String.fromCharCode(Number.parseInt(escaped.slice(2), 16));
  return ESCAPED_CONTROLS[letter] ?? letter;
}

/** Searches the text as it stands, and again each time that a layer of JSON's escapes has been undone. */
function searchThroughJson(text: string, search: Search, depth: number): Span[] {
  const spans = search(text);
  const decoded = depth > 0 ? text.replace(JSON_ESCAPE, characterOf) : text;
  const inner = decoded.length < text.length ? searchThroughJson(decoded, search, depth - 1) : [];
  if (inner.length === 0) return spans;

  // Where in the text each decoded character began.
  const origins = new Uint32Array(decoded.length + 1).fill(text.length);
  let [from, to] = [0, 0];
  for (const { index, 0: escaped } of text.matchAll(JSON_ESCAPE)) {
    while (from <= index) origins[to++] = from++;
    from = index + escaped.length;
  }
  while (from < text.length) origins[to++] = from++;
  return spans.concat(inner.map((span) => span.map((at) => origins[at]) as Span));
}
