import { abridge } from "../../text/plain.ts";
import { type Formatter, jsonPost } from "./post.ts";

const LONGEST_CONTENT = 2000;
const SUPPRESS_EMBEDS = 1 << 2;

const fenced = (text: string): string => `\`\`\`\n${text}\n\`\`\``;

/** A webhook. Discord has no plain text, so the alert goes in a code block. */
export const discord: Formatter = (alert, url) => {
  // Without this, Discord answers 204 even for a message that it does not save.
  url.searchParams.set("wait", "true");
  // A zero-width space between backticks keeps them from closing the block.
  const text = alert.text.replace(/`(?=`)/g, "`\u200b");
  return jsonPost(url, {
    content: fenced(abridge(text, LONGEST_CONTENT - fenced("").length)),
    allowed_mentions: { parse: [] },
    flags: SUPPRESS_EMBEDS,
  });
};
