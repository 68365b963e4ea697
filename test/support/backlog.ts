/** Pieces for tests of `harness add`. */
import { prints, result } from "./night.ts";
import { Repository } from "./repository.ts";

export const IN_REPO = { cwd: "repo" };
export const TOUCHES = "touch file-$HARNESS_RUN_ID";

/** A clean checkout, a claude that runs `work` and answers "done", and a config in which nothing is confined. */
export function backlog(box, { work = TOUCHES, files = {}, tasks = [] } = {}) {
  box.stub("claude", `${work}\n${prints(result("done", { session_id: "s-1" }))}`);
  tasksTable(box, ...tasks);
  return cleanRepository(box, files);
}

export function cleanRepository(box, files = {}, folder = "repo") {
  const repo = new Repository(box, files, folder);
  repo.git("reset", "-q", "--hard");
  repo.git("clean", "-qf");
  return repo;
}

export const tasksTable = (box, ...lines) =>
  box.config(["[daemon]", "sandbox = false", "[tasks]", ...lines, ""].join("\n"));

export const add = (box, ...args) => box.run(["add", ...args], IN_REPO);
