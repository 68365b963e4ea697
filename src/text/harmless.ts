/** What GitHub, GitLab, Gitea and CI services act on in a commit's message, and what takes its place. */
const COMMANDS: [RegExp, string][] = [
  // Every reference is broken, since "fixes #1, #2 and #3" closes all three and a forge may have keywords of its own.
  [/(#|\bGH-|(?<!\w)!)(?=\d+\b)/gi, "$1 "],
  [
    /\b((?:clos|fix|resolv|implement|reopen)\w*[*:]*\s+(?:issues?\s+)?)(?=[<*_]*(?:\[[^\]]{0,200}\]\()?https?:)/gi,
    "$1what is at ",
  ],
  // A forge looks for references and mentions once it has turned entities into characters.
  [/&(?=(?:commat|num|#x0*(?:40|23));)/gi, "& "],
  [/(?<![A-Za-z\d])@(?=\w)/g, "@ "],
  [/\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]/gi, "($1)"],
  [/\b(skip)-(checks\s*:)|\b(NO)_(CI)\b/gi, "$1$3 $2$4"],
];

/** An agent's words, made so that they close no issue, mention nobody and skip no CI. Doing it twice changes nothing more. */
export const harmless = (text: string): string =>
  COMMANDS.reduce((changed, [command, replacement]) => changed.replace(command, replacement), text);
