/** What Harness itself finds out about a run's branch: its flags, and the proof. */

import type { Run } from "./run.ts";

export const FLAG_KINDS = [
  "conflict_markers",
  "secret",
  "check_weakened",
  "protected",
  "unpushed",
  "ignored_files",
] as const;
export type FlagKind = (typeof FLAG_KINDS)[number];

export interface Flag {
  kind: FlagKind;
  /** From the top of the repository. */
  paths: string[];
  message: string;
}

/** How an extra run of `check` came out. Null when it was not made, or would have shown nothing. */
export type ProofResult = "pass" | "fail" | null;

export interface Proof {
  /** The new code, with the base's tests, run the base's way. */
  oldTests: ProofResult;
  /** The base's code, with the new tests. */
  before: ProofResult;
  /** The files that were put back as the base has them, for `oldTests`. */
  restored: string[];
}

export const NO_PROOF: Proof = { oldTests: null, before: null, restored: [] };

export const flagsOf = ({ flags }: Pick<Run, "flags">): Flag[] => (flags === null ? [] : JSON.parse(flags));

export const proofOf = ({ proof }: Pick<Run, "proof">): Proof => (proof === null ? NO_PROOF : JSON.parse(proof));

/** A branch with such a flag is neither published nor accepted. */
export const barsBranch = ({ kind }: Flag): boolean => kind === "conflict_markers" || kind === "secret";
