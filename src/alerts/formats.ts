/** The request that each kind of receiver wants. */
import type { AlertFormat } from "../config/notify.ts";
import { abridge } from "../text/plain.ts";
import type { Alert } from "./alert.ts";

interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
}

/** Makes the request that one kind of receiver wants. It may change `url`, which is its own copy. */
type Formatter = (alert: Alert, url: URL) => Post;

const jsonPost = (url: URL, body: object): Post => ({
  url,
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});

/** `message` is what notifiers that were written for the Go project read. */
export const jsonOf = (alert: Alert): Alert & { message: string } => ({ ...alert, message: alert.text });

/** In characters, but in bytes for ntfy, which turns a longer message into an attachment. */
const LONGEST = { slack: 4000, discord: 2000, ntfy: 4095, telegram: 4096 };

/** An incoming webhook. Slack writes every mention and disguised link with `<`, so escaping that disarms them all. */
const slack: Formatter = (alert, url) => {
  const escaped = alert.text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  // Mattermost takes this format too, but obeys a bare `@name` and `[a](link)`. A zero-width space breaks both.
  const inert = escaped.replace(/@|\](?=\()/g, "$&\u200b");
  return jsonPost(url, {
    text: abridge(inert, LONGEST.slack),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
  });
};

const SUPPRESS_EMBEDS = 1 << 2;

const fenced = (text: string): string => `\`\`\`\n${text}\n\`\`\``;

/** A webhook. Discord has no plain text, so the alert goes in a code block. */
const discord: Formatter = (alert, url) => {
  // Without this, Discord answers 204 even for a message that it does not save.
  url.searchParams.set("wait", "true");
  // A zero-width space between backticks keeps them from closing the block.
  const text = alert.text.replace(/`(?=`)/g, "`\u200b");
  return jsonPost(url, {
    content: fenced(abridge(text, LONGEST.discord - fenced("").length)),
    allowed_mentions: { parse: [] },
    flags: SUPPRESS_EMBEDS,
  });
};

/** A topic's URL. The body is plain text unless a header asks for Markdown. */
const ntfy: Formatter = ({ harness, event, text }, url) => ({
  url,
  headers: { "content-type": "text/plain; charset=utf-8", title: headerValue(`${harness ?? "harness"}: ${event}`) },
  // One UTF-16 unit takes at most three bytes.
  body: Buffer.byteLength(text) <= LONGEST.ntfy ? text : abridge(text, LONGEST.ntfy / 3),
});

/** `fetch` takes no Unicode in a header, and ntfy reads RFC 2047. */
const headerValue = (text: string): string =>
  /^[ -~]*$/.test(text) ? text : `=?UTF-8?B?${Buffer.from(text).toString("base64")}?=`;

/** A bot's `sendMessage`, with `chat_id` in the URL's query. */
const telegram: Formatter = (alert, url) => {
  const text = abridge(alert.text, LONGEST.telegram);
  return jsonPost(url, {
    chat_id: url.searchParams.get("chat_id") ?? undefined,
    text,
    // Telegram finds @mentions, /commands and links even in plain text, but not inside a `pre` entity.
    entities: [{ type: "pre", offset: 0, length: text.length }],
    link_preview_options: { is_disabled: true },
  });
};

export const FORMATTERS: Record<AlertFormat, Formatter> = {
  json: (alert, url) => jsonPost(url, jsonOf(alert)),
  slack,
  discord,
  ntfy,
  telegram,
};
