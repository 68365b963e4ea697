import { Store } from "../../src/store/store.ts";
import { Reviewed, wrapGit } from "../support/review.ts";
import { harness, withBoxes } from "./fleet.ts";
import { report, timeCommands } from "./measure.ts";

/** Branches of one commit each, off main, and the records that runs would have left. */
function fillReview(box, count) {
  const repo = new Reviewed(box).tidy();
  const base = repo.git("rev-parse", "main");
  const store = Store.open(box.state);
  for (let id = 1; id <= count; id++) {
    const branch = `harness/job/${id}`;
    repo.git("switch", "-qc", branch, base);
    const tip = repo.commit({ [`${id}.txt`]: "work\n" });
    const [work, now] = [{ branch, repository: repo.path, base, tip, target: "main" }, Date.now()];
    const ending = { outcome: "success", answer: "Done.", review: "waiting", endedAt: now, changedAt: now };
    store.runs.insert({ harness: "job", trigger: "schedule", ...work, ...ending });
  }
  store.close();
  repo.git("switch", "-q", "main");
  return repo;
}

async function gitProcesses(box) {
  wrapGit(box, 'echo >> ~/calls; exec $git "$@"');
  await box.run(["review"]);
  return box.read("calls").length;
}

export const review = () =>
  withBoxes(["", ""], async (...boxes) => {
    const repos = [fillReview(boxes[0], 200), fillReview(boxes[1], 10)];
    const [many, few] = timeCommands(boxes.map((box) => harness(box, "review")));
    report("`review`, 200 branches, nothing changed", "ms", many, ["10", few], "≤ 2×", (ratio) => ratio <= 2);

    const commit = "git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m more";
    const afterCommit = (box, index) => {
      const { argv, env } = harness(box, "review");
      return { argv: ["sh", "-c", `${commit}; exec "$@"`, "sh", ...argv], env, cwd: repos[index].path };
    };
    const moved = timeCommands(boxes.map(afterCommit), 5);
    report("`review`, 200 branches, after a commit", "ms", moved[0], ["10", moved[1]], "≤ 20×", (ratio) => ratio <= 20);

    const counts = [await gitProcesses(boxes[0]), await gitProcesses(boxes[1])];
    report("git processes, nothing changed", "", counts[0], ["10 branches", counts[1]], "1×", (ratio) => ratio === 1);
  });
