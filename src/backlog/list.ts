/** A to-do list in Markdown, as people write it. */
import { Lexer, type Token, type Tokens } from "marked";

const BOX = /^\[([ xX]?)\](?:\s+|$)/;
const STRUCK_OUT = /^~~[^\n]+~~\s*(\n|$)/;

/** Each top-level item that is not ticked or struck out, with the lines that belong to it. */
export function openItems(markdown: string): string[] {
  return itemsIn(new Lexer({ gfm: false }).lex(asMarkdown(markdown))).flatMap((item) => {
    const [box = "", mark = ""] = BOX.exec(item.trim()) ?? [];
    const text = item.trim().slice(box.length).trim();
    return mark.trim() === "" && text !== "" && !STRUCK_OUT.test(text) ? [text] : [];
  });
}

const itemsIn = (tokens: Token[]): string[] =>
  tokens.flatMap((token) => (token.type === "list" ? (token as Tokens.List).items.map(({ text }) => text) : []));

/** Front matter may hold lists of its own. */
const asMarkdown = (text: string): string => text.replace(/\r\n?/g, "\n").replace(/^---\n\w+:[\s\S]*?\n---\n/, "");
