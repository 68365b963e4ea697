import { Reviewed } from "../support/review.ts";
import { harness, withBoxes } from "./fleet.ts";
import { median, report } from "./measure.ts";

/** The CPU time, git's included, of a run whose set-up makes `count` ignored files, and whose agent as many new and ignored ones. */
function cpuOfRun(box, count) {
  const make = (name) => `seq -f ${name} ${count} | while read -r name; do : >$name; done`;
  new Reviewed(box, `worktree_setup = '${make("set-up-%g.log")}'`, { ".gitignore": "*.log\n" }).tidy();
  box.script("agent", `${make("new-%g.txt")}; ${make("own-%g.log")}; echo Done.`);
  const { argv, env } = harness(box, "run", "job");
  const once = () => {
    const { success, stderr, resourceUsage } = Bun.spawnSync(argv, { env });
    if (!success) throw new Error(`the run failed: ${stderr}`);
    return Number(resourceUsage.cpuTime.total) / 1000;
  };
  return median([once(), once(), once()]);
}

export const files = () =>
  withBoxes(["", ""], async (large, small) => {
    const [many, few] = [cpuOfRun(large, 20_000), cpuOfRun(small, 2000)];
    report("CPU of a run, 20,000 ignored and new files", "ms", many, ["2,000", few], "≤ 12×", (ratio) => ratio <= 12);
  });
