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
  /** Both in words. Null when there is nothing to say. */
  summary: string | null;
}

export const NO_PROOF: Proof = { oldTests: null, before: null, summary: null };

/** How the summary of an added task's run begins when no check has shown anything about its branch. */
export const UNCHECKED = "unchecked";

/** A proof is of the agent's files. That no check can tell anything still holds once a person has edited them. */
export function proofAfterEdits(run: Pick<Run, "proof">): Run["proof"] {
  if (run.proof === null || proofView(run).proof_summary?.startsWith(UNCHECKED)) return run.proof;
  return JSON.stringify({ ...NO_PROOF, summary: "edited by hand after its check" });
}

export const flagsOf = ({ flags }: Pick<Run, "flags">): Flag[] => (flags === null ? [] : JSON.parse(flags));

/** The proof as JSON. Part of the public contract. */
export interface ProofView {
  proof: { old_tests: ProofResult; before: ProofResult };
  proof_summary: string | null;
}

export function proofView({ proof }: Pick<Run, "proof">): ProofView {
  const { oldTests, before, summary }: Proof = proof === null ? NO_PROOF : JSON.parse(proof);
  return { proof: { old_tests: oldTests, before }, proof_summary: summary };
}

/** A branch with such a flag is neither published nor accepted. */
export const barsBranch = ({ kind }: Flag): boolean => kind === "conflict_markers" || kind === "secret";

/** Such a flag fails a run that has passed its check, and `harness publish` overrules it. */
export const isWaivable = ({ kind }: Flag): boolean => ["check_weakened", "protected", "unpushed"].includes(kind);

export const holdsSecret = (run: Run | undefined): boolean =>
  !!run && flagsOf(run).some(({ kind }) => kind === "secret");

/** Whether its work has passed, and only publishing is left to do. */
export function isKeptBack(run: Run): boolean {
  const flags = flagsOf(run);
  if (run.outcome === "success" || run.endedAt === null || flags.some(barsBranch)) return false;
  if (run.owesPublishing || run.trigger === "publish" || run.reason === "on_success") return true;
  return run.reason === "needs_human" && flags.some(isWaivable);
}
