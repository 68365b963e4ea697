/** Fills each `<<name>>` of one of Harness's own texts, in one pass. */
export function fillBlanks(text: string, values: Record<string, string>): string {
  return text.replace(/<<(\w+)>>/g, (whole, name) => values[name] ?? whole);
}
