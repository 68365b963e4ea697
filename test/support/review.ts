import { expect } from "bun:test";
import { Repository } from "./repository.ts";

const IDENTITY = ["-c", "user.name=T", "-c", "user.email=t@example.com"];

/** A repository with a dirty checkout, and a worktree harness `job` whose agent does what each `night` says. */
export class Reviewed extends Repository {
  #box;

  constructor(box, more = "", files = {}) {
    super(box, files);
    this.#box = box;
    box.config(`[harness.job]\ncommand = ["agent"]\nprompt = "go"\nworktree = true\nworkdir = "~/repo"\n${more}`);
  }

  /** Runs the harness with this script as its agent, and returns the run. */
  night(script) {
    this.#box.script("agent", script);
    return this.#box.json(["run", "job"]);
  }

  /** git with an identity, which the repository itself lacks. */
  user(...args) {
    return this.git(...IDENTITY, ...args);
  }

  /** Commits these files to the branch that is checked out, and nothing else that is staged. */
  commit(files, message = "by hand") {
    for (const [name, text] of Object.entries(files)) this.#box.write(`${this.path}/${name}`, text);
    this.git("add", "--", ...Object.keys(files));
    this.user("commit", "-qm", message, "--", ...Object.keys(files));
    return this.git("rev-parse", "HEAD");
  }

  tidy() {
    this.git("reset", "-q", "--hard");
    this.git("clean", "-qfd");
    return this;
  }

  /** Each run's review state, oldest first. */
  async states() {
    return (await this.#box.json(["runs"])).map((run) => run.review).reverse();
  }
}

/** Puts a git on the sandbox's PATH that runs `body` as a shell script, in which `$git` is the real one. */
export function wrapGit(box, body) {
  box.script("git", `git=${box.path(".tools/git")}\n${body}`);
}

/** Expects a refusal with these words, which leaves the checkout, the branches and the runs as they were. */
export async function expectRefusal(box, repo, args, words, meanwhile = () => {}) {
  const state = async () => {
    const { files, worktrees } = repo.checkout();
    // git may note new time stamps in the index.
    files[".git/index"] = repo.git("ls-files", "--stage");
    return [files, worktrees, repo.git("for-each-ref"), await repo.states()];
  };
  const before = await state();
  const command = box.start(args);
  await meanwhile(command);
  const { code, stdout, stderr } = await command.done;
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(words) });
  expect(await state()).toEqual(before);
}
