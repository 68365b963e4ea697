/** A text field can neither show nor hold a tab or a control character, so another character stands in for each. */

/** Unicode's pictures of the C0 controls, such as ␉ for a tab. */
const PICTURES = 0x2400;
/** The private plane, for what has no picture, and for a picture that is in the text itself. */
const PRIVATE = 0x100000;

const UNSHOWABLE = /[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069\u2400-\u241f]/gu;
const STAND_IN =
  /[\u2400-\u241f\u{10007f}-\u{10009f}\u{10202a}-\u{10202e}\u{102066}-\u{102069}\u{102400}-\u{10241f}]/gu;

const codeOf = (character: string): number => character.codePointAt(0) ?? 0;

export const withStandIns = (text: string): string =>
  text.replace(UNSHOWABLE, (each) => String.fromCodePoint(codeOf(each) + (each < " " ? PICTURES : PRIVATE)));

export const withoutStandIns = (text: string): string =>
  text.replace(STAND_IN, (each) => String.fromCodePoint(codeOf(each) - (codeOf(each) < PRIVATE ? PICTURES : PRIVATE)));
