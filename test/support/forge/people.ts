/** Who is on every forge of the tests. The owner is an administrator of each repository, which is public. */
export const [OWNER, WRITER, BOT, READER, STRANGER] = ["maint", "colleague", "harness-bot", "onlooker", "passer-by"];

export const ROLES = { [OWNER]: "admin", [WRITER]: "write", [BOT]: "write", [READER]: "read" };

/** The tokens that Harness may be given: whose each is, and whether the token itself allows writing. */
export const TOKENS = {
  own: { user: OWNER, writes: true },
  bot: { user: BOT, writes: true },
  readOnly: { user: OWNER, writes: false },
  readers: { user: READER, writes: true },
};
