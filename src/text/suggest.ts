import { distance } from "fastest-levenshtein";

/** No name is longer, a project's included, and comparing takes time in the product of the lengths. */
const LONGEST_WORD = 500;

/** The candidate that `word` is probably a slip for. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  if (word.length > LONGEST_WORD) return undefined;
  const typed = word.toLowerCase();
  const tolerance = Math.max(2, Math.floor(typed.length / 3));
  const ranked = [...candidates]
    .map((candidate) => ({ candidate, gap: distance(typed, candidate.toLowerCase()) }))
    .filter(({ candidate, gap }) => gap <= tolerance || (typed.length > 3 && candidate.startsWith(typed)))
    .sort((a, b) => a.gap - b.gap);
  return ranked[0]?.candidate;
}

export function didYouMean(word: string, candidates: Iterable<string>): string | undefined {
  const match = nearest(word, candidates);
  return match && `Did you mean "${match}"?`;
}

const periodOf = (key: string): string | undefined =>
  /hour|dai?l?y|week|month|year|annual|total/i.exec(key)?.[0].slice(0, 2).toLowerCase();

/** The same for a config key. A limit for another period is never offered, since the same number may allow far more. */
export function didYouMeanKey(key: string, candidates: string[]): string | undefined {
  const isComparable = (other: string): boolean =>
    periodOf(other) === periodOf(key) || (key.length <= LONGEST_WORD && distance(key, other) <= 2);
  return didYouMean(key, candidates.filter(isComparable));
}
