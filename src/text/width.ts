import stringWidth from "string-width";
import { cached } from "./cache.ts";

export const widthOf: (text: string) => number = stringWidth;

const widths = new Map<string, number>();

/** The width of one code point. It is remembered, since measuring is slow. */
export const characterWidth = (character: string): number => cached(widths, character, (each) => widthOf(each));

/** At most `width` columns of uncoloured text, with an ellipsis where the rest was. `keep` is the end that matters. */
export function truncate(text: string, width: number, keep: "start" | "end" = "start"): string {
  if (widthOf(text) <= width) return text;
  const graphemes = Array.from(
    new Intl.Segmenter().segment(keep === "start" ? text.slice(0, width * 16) : text.slice(-width * 16)),
    (each) => each.segment,
  );
  let kept = "";
  let used = 1;
  for (const grapheme of keep === "start" ? graphemes : graphemes.reverse()) {
    used += widthOf(grapheme);
    if (used > width) break;
    kept = keep === "start" ? kept + grapheme : grapheme + kept;
  }
  return width < 1 ? "" : keep === "start" ? `${kept}…` : `…${kept}`;
}

export function padTo(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - widthOf(text)));
}
