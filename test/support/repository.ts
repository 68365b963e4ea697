import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** A git repository in a sandbox. It has no identity configured, and its checkout is dirty in every way. */
export class Repository {
  #box;

  constructor(box, files = {}, folder = "repo") {
    this.#box = box;
    this.path = box.path(folder);
    const all = {
      "README.md": "readme\n",
      "src/app.txt": "broken\n",
      "docs/guide.md": "guide\n",
      ".gitignore": "ignored/\n",
      ...files,
    };
    for (const [name, text] of Object.entries(all)) box.write(join(folder, name), text);
    this.git("init", "-q", "-b", "main");
    this.git("add", "-A");
    this.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "start");
    box.write(join(folder, "staged.txt"), "staged\n");
    this.git("add", "staged.txt");
    box.write(join(folder, "README.md"), "edited, not committed\n");
    box.write(join(folder, "untracked.txt"), "mine\n");
  }

  git(...args) {
    const { stdout, stderr, exitCode } = Bun.spawnSync(["git", ...args], { cwd: this.path, env: this.#box.env });
    if (exitCode !== 0) throw new Error(`git ${args.join(" ")}: ${stderr}`);
    return stdout.toString().trim();
  }

  branches() {
    return this.git("branch", "--format=%(refname:short)").split("\n");
  }

  /** `git diff --name-status` of a branch against main. */
  changesOn(branch) {
    return this.git("diff", "--name-status", "--no-renames", "main", branch).split("\n");
  }

  /** Makes a bare `origin` that has main. Returns a function by which a teammate adds a file there, and gets the commit. */
  withRemote() {
    const [origin, clone] = [`${this.path}.git`, `${this.path}-teammate`];
    this.git("clone", "-q", "--bare", ".", origin);
    this.git("remote", "add", "origin", origin);
    this.git("fetch", "-q", "origin");
    this.git("clone", "-q", origin, clone);
    return (file) => {
      this.#box.write(join(clone, file), `a teammate's ${file}\n`);
      this.git("-C", clone, "add", "-A");
      this.git("-C", clone, "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", `add ${file}`);
      this.git("-C", clone, "push", "-q");
      return this.git("-C", clone, "rev-parse", "HEAD");
    };
  }

  /** As `changesOn`, between a run's `base` and its branch. */
  workOf({ base, branch }) {
    return this.git("diff", "--name-status", "--no-renames", base, branch).split("\n");
  }

  /** Everything of the user's that a run must leave alone, and the worktrees that it must not leave behind. */
  checkout() {
    const names = readdirSync(this.path, { recursive: true }).filter((name) => !/^\.git(\/|$)/.test(name));
    const files = [...names, ".git/index", ".git/HEAD", ".git/config"].filter((name) =>
      lstatSync(join(this.path, name)).isFile(),
    );
    const folders = join(this.#box.state, "worktrees");
    return {
      files: Object.fromEntries(files.map((name) => [name, readFileSync(join(this.path, name), "base64")])),
      main: this.git("rev-parse", "main"),
      worktrees: this.git("worktree", "list", "--porcelain"),
      folders: this.#box.has(folders) ? readdirSync(folders) : [],
    };
  }
}
