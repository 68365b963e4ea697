import { expect } from "bun:test";

/** What a reply's agent does to a conflict in src/app.txt: it says what it finds, and resolves it without a word to git. */
export const RESOLVES = `grep -c '^<<<<<<<' src/app.txt; git rev-parse MERGE_HEAD; echo both > src/app.txt`;

/** Gives main a commit that conflicts in src/app.txt, with 600 lines of other work and a file that git ignores. */
export function moveMain(box, repo) {
  box.write("repo/src/app.txt", "theirs\n");
  box.write("repo/others.txt", "line\n".repeat(600));
  box.write("repo/ignored/tracked", "tracked\n");
  const paths = ["src/app.txt", "others.txt", "ignored/tracked"];
  repo.git("add", "--force", ...paths);
  repo.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "others' work", ...paths);
  return repo.git("rev-parse", "main");
}

/** Expects a merge of `main` into the first run's work, in which only the resolution counts as the run's own. */
export function expectMerged(repo, first, run, main) {
  expect(run).toMatchObject({ outcome: "success", branch: first.branch, base: main });
  expect(run.diffstat).toBe("1 file changed, 1 insertion(+), 1 deletion(-)");
  expect(repo.git("rev-parse", `${run.tip}^@`).split("\n")).toEqual([first.tip, main]);
  expect(repo.git("show", `${run.tip}:src/app.txt`)).toBe("both");
}
