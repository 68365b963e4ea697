import type { Alert } from "../alert.ts";

export interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
}

/** Makes the request that one kind of receiver wants. It may change `url`, which is its own copy. */
export type Formatter = (alert: Alert, url: URL) => Post;

export const jsonPost = (url: URL, body: object): Post => ({
  url,
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});
