import { abridge } from "../../text/plain.ts";
import { type Formatter, jsonPost } from "./post.ts";

const LONGEST_TEXT = 4000;

/** An incoming webhook. Every mention and disguised link is written with `<`, so escaping that disarms them all. */
export const slack: Formatter = (alert, url) => {
  const escaped = alert.text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return jsonPost(url, {
    text: abridge(escaped, LONGEST_TEXT),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
  });
};
