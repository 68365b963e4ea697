import { Reviewed, wrapGit } from "../support/review.ts";
import { harness, withBoxes } from "./fleet.ts";
import { report, timeCommands } from "./measure.ts";

/** Waiting branches of one commit each, off main. */
async function fillReview(box, count) {
  const repo = new Reviewed(box).tidy();
  for (let id = 1; id <= count; id++) await repo.night(`echo work >${id}.txt; echo Done.`);
  return repo;
}

async function gitProcesses(box) {
  wrapGit(box, 'echo >> ~/calls; exec $git "$@"');
  await box.run(["review"]);
  return box.read("calls").length;
}

export const review = () =>
  withBoxes(["", ""], async (...boxes) => {
    const repos = [await fillReview(boxes[0], 200), await fillReview(boxes[1], 10)];
    const [many, few] = timeCommands(boxes.map((box) => harness(box, "review")));
    report("`review`, 200 branches, nothing changed", "ms", many, ["10", few], "≤ 2×", (ratio) => ratio <= 2);

    const commit = "echo $$ >moving; git add moving; git -c user.name=T -c user.email=t@example.com commit -qm more";
    for (const [verb, most] of [
      ["runs", 2],
      ["tasks", 2],
      ["review", 20],
    ]) {
      const afterCommit = (box, index) => {
        const { argv, env } = harness(box, verb);
        return { argv: ["sh", "-c", `${commit}; exec "$@"`, "sh", ...argv], env, cwd: repos[index].path };
      };
      const [many, few] = timeCommands(boxes.map(afterCommit), 9);
      report(
        `\`${verb}\`, 200 branches, after a commit`,
        "ms",
        many,
        ["10", few],
        `≤ ${most}×`,
        (ratio) => ratio <= most,
      );
    }

    const counts = [await gitProcesses(boxes[0]), await gitProcesses(boxes[1])];
    report("git processes, nothing changed", "", counts[0], ["10 branches", counts[1]], "1×", (ratio) => ratio === 1);
  });
