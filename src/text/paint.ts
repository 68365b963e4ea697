const CODES = {
  bold: [1, 22],
  dim: [2, 22],
  inverse: [7, 27],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
} as const;

export type Tone = keyof typeof CODES;

/** Colours text, or leaves it as it is. Colour only ever repeats what the words say. */
export type Paint = (tone: Tone | null, text: string) => string;

export const noColour: Paint = (_, text) => text;

export const colour: Paint = (tone, text) =>
  tone && text ? `\x1b[${CODES[tone][0]}m${text}\x1b[${CODES[tone][1]}m` : text;
