/** The `command` kind: any other tool, run by token substitution alone. */

export const TOKENS = ["prompt_content", "prompt", "cwd", "model", "name", "run_id", "system_prompt"] as const;
export type Token = (typeof TOKENS)[number];

export const DEFAULT_TEMPLATE = ["opencode", "run", "--dir", "{cwd}", "{prompt_content}"];

/** `${name}` belongs to a shell, so it is not a token. */
const BRACED_WORD = /(?<!\$)\{([\w-]+)\}/g;

export const isToken = (word: string): word is Token => TOKENS.includes(word as Token);

/** Every word in braces, a token or not. */
export function bracedWords(template: readonly string[]): string[] {
  return template.flatMap((element) => [...element.matchAll(BRACED_WORD)].map((match) => match[1] ?? ""));
}

export function uses(template: readonly string[], token: Token): boolean {
  return bracedWords(template).includes(token);
}

/** One pass: what is put in is never looked at again. */
export function substitute(template: readonly string[], values: Record<Token, string>): string[] {
  return template.map((element) =>
    element.replace(BRACED_WORD, (whole, word) => (isToken(word) ? values[word] : whole)),
  );
}
