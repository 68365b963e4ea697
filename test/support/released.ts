import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import { ROOT } from "./programs.ts";

export const hasCommit = (commit) => Bun.spawnSync(["git", "cat-file", "-e", commit], { cwd: ROOT }).success;

/** The path of the binary of an earlier commit, which is built from git's history the first time. */
export async function binaryOf(commit) {
  const binary = join(ROOT, ".cache", `harness-${commit}`);
  if (existsSync(binary)) return binary;
  const source = mkdtempSync(join(tmpdir(), "harness-source-"));
  try {
    mkdirSync(join(ROOT, ".cache"), { recursive: true });
    await $`git archive ${commit} | tar -x -C ${source}`.cwd(ROOT);
    await $`sh .ci/bun .ci/compile.ts ${binary}`.cwd(source);
    return binary;
  } finally {
    rmSync(source, { recursive: true, force: true });
  }
}
