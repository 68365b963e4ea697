import { abridge } from "../../text/plain.ts";
import { type Formatter, jsonPost } from "./post.ts";

const LONGEST_TEXT = 4096;

/** A bot's `sendMessage`, with `chat_id` in the URL's query. */
export const telegram: Formatter = (alert, url) => {
  const text = abridge(alert.text, LONGEST_TEXT);
  return jsonPost(url, {
    chat_id: url.searchParams.get("chat_id") ?? undefined,
    text,
    // Telegram finds @mentions, /commands and links even in plain text, but not inside a `pre` entity.
    entities: [{ type: "pre", offset: 0, length: text.length }],
    link_preview_options: { is_disabled: true },
  });
};
