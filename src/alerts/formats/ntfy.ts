import { abridge } from "../../text/plain.ts";
import type { Formatter } from "./post.ts";

/** ntfy turns a longer message into an attachment. */
const MOST_BYTES = 4095;

/** A topic's URL. The body is plain text unless a header asks for Markdown. */
export const ntfy: Formatter = ({ harness, event, text }, url) => ({
  url,
  headers: { "content-type": "text/plain; charset=utf-8", title: headerValue(`${harness ?? "harness"}: ${event}`) },
  // One UTF-16 unit takes at most three bytes.
  body: Buffer.byteLength(text) <= MOST_BYTES ? text : abridge(text, MOST_BYTES / 3),
});

/** `fetch` takes no Unicode in a header, and ntfy reads RFC 2047. */
const headerValue = (text: string): string =>
  /^[ -~]*$/.test(text) ? text : `=?UTF-8?B?${Buffer.from(text).toString("base64")}?=`;
