/** How an agent asks: it ends its answer with a paragraph that begins `NEEDS YOU:`. */

/** The colon may stand inside or outside the emphasis, and may be missing where the words have a line to themselves. */
const MARKER = /^ {0,3}(?:#{1,6} +)?[*_]{0,3}NEEDS YOU(?:[*_]{0,3}:(?:[*_]{1,3}(?=\s|$))?|[*_]{0,3} *#* *$)/gm;
const CODE_BLOCK = /^ *(`{3,}|~{3,})[^`\n]*\n[\s\S]*?^ *\1[`~]* *$/gm;
const HEADING = /^#{1,6} /;
/** A list, a table, a quotation, code or a labelled option, or the line that leads into one. */
const DETAILS = /^(?:[-*+•] |[*_(]*(?:Option )?(?:\d+|[A-Za-z])[.):]|[|>\s])|:[*_]*$/m;

/** The question with which the answer ends, from its marker on. One in a code block, or that the answer moves on from, is none. */
export function questionIn(answer: string): string | undefined {
  const text = answer.replace(/\r\n?/g, "\n").trimEnd();
  // Of the same length, so that a place in it is a place in the text.
  const prose = text.replace(CODE_BLOCK, (block) => "|".repeat(block.length));
  // An agent with several questions may mark each.
  let start: number | undefined;
  for (const marker of [...prose.matchAll(MARKER)].reverse()) {
    if (!goesToEnd(prose.slice(marker.index, start), marker[0])) break;
    start = marker.index;
  }
  return start === undefined ? undefined : text.slice(start).trim();
}

/** Whether what follows the marker's own paragraph belongs to it. In doubt it does: a missed question would be published. */
function goesToEnd(section: string, marker: string): boolean {
  const [own = "", ...rest] = section.trimEnd().split(/\n(?:[ \t]*\n)+/);
  if (rest.some((block) => HEADING.test(block))) return false;
  if (rest.length === 0 || HEADING.test(own) || own.trim() === marker.trim()) return true;
  return DETAILS.test(rest[0] ?? "") || rest.some((block) => block.includes("?"));
}

/** For a place that shows in another way that it is a question. */
export const withoutMarker = (question: string): string =>
  question
    .replace(/^\*\*(NEEDS YOU:[^*]+)\*\*/, "$1")
    .replace(MARKER, "")
    .trim() || question;
