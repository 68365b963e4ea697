import { SHORTEST_SECRET } from "../platform/mask.ts";
import type { Keys } from "./fields.ts";
import * as is from "./value-types.ts";

export const FORGE_KEYS = {
  kind: { type: is.oneOf(["github", "gitea"]), help: 'Which API it has; Forgejo is "gitea"' },
  token: {
    type: is.filledText,
    secret: true,
    help: "The token, best as ${NAME}; else the usual variables, gh, then git's credential helper",
  },
  env_file: { type: is.paths, help: "Files that give ${NAME} in token its value" },
  poll: { type: is.duration, default: "1m", help: "How often serve looks at each repository" },
  trusted: { type: is.listOf(is.filledText), help: "Users to heed, beside those who can write to the repository" },
} satisfies Keys;

export const GITHUB = "github.com";

/** One `[forge."HOST"]`. */
export interface ForgeSettings {
  /** In lower case, with its port if it has one. */
  host: string;
  kind: "github" | "gitea";
  /** With its variables filled in. Null when the key is left out, or one of them has no value. */
  token: string | null;
  /** The variable of `token` that has no value. */
  unset: string | null;
  /** The env files, and the config too where the token is written out there. */
  secretFiles: string[];
  pollMs: number;
  trusted: string[];
}

export const declaredTokens = (forges: ForgeSettings[]): string[] =>
  forges.flatMap(({ token }) => (token && token.length >= SHORTEST_SECRET ? token : []));

/** The `worktree_base` of a harness with `pull_request`, unless it has its own. */
export const DEFAULT_BASE = "origin/HEAD";

/** Harnesses with the same key have the same forge, and share its polls. */
export const checkoutKey = ({
  workdir,
  worktree,
}: {
  workdir: string;
  worktree: { base: string | null } | null;
}): string => JSON.stringify([workdir, worktree?.base]);
