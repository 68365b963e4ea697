import { prints, result } from "./night.ts";
import { Repository } from "./repository.ts";

const says = (answer, cost) => prints(result(answer, { total_cost_usd: cost }));

/** The config of `goal`, a loop that passes in its second tick. */
export const TWO_TICKS = `[harness.goal]
harness = "claude-code"
prompt = "Make the app work."
workdir = "~/repo"
worktree_setup = ["note", "setup"]
check = ["note", "check"]
[harness.goal.loop]
verify = { command = ["verify"] }
orchestrate = { command = ["orchestrate"] }
`;

/** Puts the loop's programs on PATH, and makes its repository. `implementing` is shell that follows each edit. */
export function prepareTwoTicks(box, implementing = "") {
  box.script("note", 'echo "$1" >>~/steps');
  box.script(
    "claude",
    `note "implement $HARNESS_TICK"; echo "attempt $HARNESS_TICK" >src/app.txt\n${implementing}\n${says("edited", 0.25)}`,
  );
  box.script(
    "verify",
    `note "verify $HARNESS_TICK"; touch scratch.txt
if grep -q 2 src/app.txt; then ${prints({ verdict: "pass", reason: "it is fixed" })}
else ${prints({ verdict: "fail", reason: "still wrong" })}; fi`,
  );
  box.script("orchestrate", `note "orchestrate $HARNESS_TICK"; ${prints({ next: "continue", guidance: "again" })}`);
  return new Repository(box);
}

/** All that a user can see of how the loop went, less its times and commit ids. */
export function endingOf(box, repo, run) {
  const { due_at, started_at, ended_at, duration_ms, base, tip, repository, ...record } = run;
  return {
    record,
    hasItsPlace: [
      repository === repo.path,
      base === repo.git("rev-parse", "main"),
      tip === repo.git("rev-parse", run.branch ?? "main"),
    ],
    steps: box.read("steps").trim().split("\n"),
    commits: repo.git("log", "--format=%s%n%T", `main..${run.branch ?? "main"}`).split("\n"),
    branches: repo.branches(),
    worktrees: repo.checkout().folders,
  };
}
