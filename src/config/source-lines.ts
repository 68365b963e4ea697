/** What can be told from a config's raw lines, which is all there is when it does not parse. */

/** Whether the line sets `env`, a URL of `[notify]`, a `secret` or a `token`. Such a line is never quoted in an error. */
export function setsSecret(line: string): boolean {
  return /(?:^|[{,.])\s*["']?(?:env\w*(?<!_file)|(?:heartbeat_)?url|secret|token)["']?\s*[=.:]/.test(line);
}

/** Whether the line, or a table or brace opened above it, is about `env`. When in doubt, it says yes. */
export function isAmongVariables(lines: string[], line: number): boolean {
  const upTo = lines.slice(0, line);
  const header = upTo.findLastIndex((each) => each.trimStart().startsWith("["));
  const section = upTo.slice(Math.max(0, header));
  const above = section.slice(0, -1).join("\n");
  const sinceLastBrace = above.slice(above.lastIndexOf("}") + 1);
  return /\benv\b/.test(`${section[0]} ${section.at(-1)}`) || /\benv\s*=\s*\{/.test(sinceLastBrace);
}

export function syntaxRemedy(complaint: string, line: string): string {
  if (/[“”‘’]/.test(line)) return 'Replace the curly quotes with straight ones (").';
  if (line.includes("\r")) return "Save the file with LF or CRLF line ends.";
  if (line.startsWith("```")) return "Remove the Markdown fence around the config.";
  if (/\u00a0/.test(line)) return "Replace the non-breaking space with an ordinary one.";
  if (/multiple times|redefine/i.test(complaint)) return "Keep one of the two definitions.";
  if (/escape/i.test(complaint)) return "Double the backslash, or put the text in 'single quotes'.";
  if (/unterminated string/i.test(complaint)) return 'Close the quote. Text of several lines goes between """.';
  if (/^\s*[\w.-]+\s*:/.test(line)) return "Write key = value.";
  if (/=\s*[^\s"'[{]/.test(line)) return 'Put text in quotes, as in key = "text". Booleans are true and false.';
  return "Check the quotes, commas and brackets here.";
}
