/** Random sequences of runs, replies, work by hand and decisions, with kills and a filter that fails. */
import { expect } from "bun:test";
import { seeded } from "./random.ts";
import { Reviewed, wrapGit } from "./review.ts";
import { processesIn, until } from "./wait.ts";
import { COMMIT } from "./worktree-job.ts";

/** `a` and `b` each pass alone. */
const CHECK = 'check = "test ! -e bad; test ! -e a -o ! -e b"';
const passes = (files) => !files.includes("bad") && !(files.includes("a") && files.includes("b"));

const EDITS = ["touch a", "touch b", "touch bad", "rm -f a b bad", "echo N > shared", "echo N > z.bin", "true"];
const RESOLVE = "for file in shared z.bin; do ! grep -q '^<<<<<<<' $file || echo N > $file; done";
const KILLING_GIT = `$git "$@"; status=$?
[ -z "$KILL_AT" ] || { echo >> ~/calls; [ $(wc -l < ~/calls) != $KILL_AT ] || kill -9 $PPID; }
exit $status`;

class Trial {
  /** What was done, for the message of a failure. */
  log = [];
  #box;
  #repo;
  #random;
  #runs = [];
  /** The commits that must not be lost, and the tasks that the user has asked to reject. */
  #precious = new Set();
  #doomed = new Set();

  constructor(box, seed) {
    this.#box = box;
    this.#random = seeded(seed * 7919);
    const files = { ".gitattributes": "*.bin filter=odd\n", "z.bin": "0\n", shared: "0\n" };
    this.#repo = new Reviewed(box, `${CHECK}\npause_after = 0`, files).tidy();
    box.write("repo/README.md", "edited, not committed\n");
    for (const [key, value] of Object.entries({ required: "true", clean: "cat", smudge: "cat" }))
      this.#repo.git("config", `filter.odd.${key}`, value);
    wrapGit(box, KILLING_GIT);
  }

  async step() {
    const waiting = this.#runs.filter((run) => run.review === "waiting");
    const { pick, chance } = this.#random;
    const any = () => pick(chance(0.8) ? waiting : this.#runs.filter((run) => run.branch));
    const moves = [
      () => this.#work(["run", "job"]),
      () => this.#work(["reply", `${any().id}`, "go on"]),
      () => this.#commit(chance(0.5) ? "main" : pick(waiting).branch),
      () => this.#merge(pick(waiting).branch),
      () => this.#undo(),
      () => this.#reject(any()),
      () => this.#accept([any()]),
      () => this.#accept([any()]),
      () => this.#accept([any(), any()]),
    ];
    await (waiting.length < 2 ? moves[0] : pick(moves))();
    await this.#expectNothingLost();
  }

  /** Returns the result, with `wasKilled`. */
  async #harness(args, killAt = 0) {
    this.log.push(`harness ${args.join(" ")}${killAt ? `, killed at git's call ${killAt}` : ""}`);
    this.#box.write("calls", "");
    const result = await this.#box.run(args, { env: { KILL_AT: killAt ? `${killAt}` : "" } });
    await until("git has ended", () => processesIn(this.#repo.path).length === 0);
    return { ...result, wasKilled: killAt > 0 && this.#box.read("calls").length >= killAt };
  }

  async #work(args) {
    const { pick, chance, between } = this.#random;
    const commit = chance(0.4) && `${COMMIT} && git rev-parse HEAD >> ~/commits`;
    const steps = [RESOLVE, "touch work-N", pick(EDITS), chance(0.4) && EDITS[5], commit, chance(0.15) && "exit 1"];
    const script = steps.filter(Boolean).join("; ").replaceAll("N", this.log.length);
    this.log.push(`the agent: ${script}`);
    this.#box.script("agent", `unset KILL_AT; ${script}`);
    const { wasKilled } = await this.#harness(args, chance(0.2) ? between(1, 50) : 0);
    if (wasKilled) await this.#harness(["stop", "job"]);
  }

  #commit(branch) {
    this.log.push(`commit to ${branch}`);
    this.#repo.git("switch", "-q", branch);
    const file = this.#random.pick(["shared", `mine-${this.log.length}`]);
    this.#precious.add(this.#repo.commit({ [file]: `by hand, ${this.log.length}\n` }));
    this.#repo.git("switch", "-q", "main");
  }

  #merge(branch) {
    this.log.push(`merge ${branch}`);
    try {
      this.#repo.user("merge", "-q", "--no-edit", branch);
    } catch {
      this.#repo.git("merge", "--abort");
    }
  }

  /** What the user drops in this way is their own doing. */
  #undo() {
    this.log.push("undo");
    if (this.#repo.git("rev-list", "--count", "main") !== "1") this.#repo.git("reset", "-q", "--keep", "HEAD~");
    this.#precious = this.#precious.intersection(this.#reachable());
  }

  #reject({ id, task }) {
    this.#doomed.add(task);
    return this.#decide(["reject", `${id}`], this.#random.chance(0.3) ? this.#random.between(1, 6) : 0);
  }

  async #accept(runs) {
    const { chance, pick, between } = this.#random;
    const [isWaived, trouble] = [chance(0.15), pick(["kill", "filter", null, null])];
    const main = this.#repo.git("rev-parse", "main");
    if (trouble === "filter") this.log.push("the filter fails");
    this.#repo.git("config", "filter.odd.smudge", trouble === "filter" ? "false" : "cat");
    const args = ["accept", ...runs.map(({ id }) => `${id}`), ...(isWaived ? ["--no-check"] : [])];
    await this.#decide(args, trouble === "kill" ? between(1, 40) : 0);
    this.#repo.git("config", "filter.odd.smudge", "cat");

    const files = this.#repo.git("ls-tree", "--name-only", "main").split("\n");
    if (!isWaived && this.#repo.git("rev-parse", "main") !== main) expect(passes(files)).toBe(true);
    expect(this.#repo.git("status", "--porcelain")).toBe("M README.md");
  }

  async #decide(args, killAt) {
    const state = () => {
      const { ".git/index": _, ...files } = this.#repo.checkout().files;
      return [files, this.#repo.git("ls-files", "--stage"), this.#repo.git("for-each-ref")];
    };
    const before = state();
    const { code, stdout, stderr, wasKilled } = await this.#harness(args, killAt);
    this.log.push(`  ${stdout}${stderr}`.trimEnd());
    if (code !== 0 && !wasKilled && stdout === "") expect(state()).toEqual(before);
  }

  #reachable() {
    return new Set(this.#repo.git("rev-list", "--branches").split("\n"));
  }

  async #expectNothingLost() {
    const known = new Set(this.#runs.filter((run) => run.ended_at).map((run) => run.id));
    this.#runs = await this.#box.json(["runs", "--limit", "1000"]);
    const agents = this.#box.has("commits") ? this.#box.read("commits").split("\n") : [];
    this.#box.write("commits", "");
    const tips = this.#runs.filter((run) => !known.has(run.id)).map((run) => run.tip);
    for (const commit of [...agents, ...tips]) if (commit) this.#precious.add(commit);

    const rejected = this.#runs.filter((run) => run.review === "rejected" && this.#doomed.has(run.task));
    const excused =
      rejected.length > 0 ? this.#repo.git("rev-list", ...rejected.map((run) => run.tip)).split("\n") : [];
    expect([...this.#precious.difference(this.#reachable()).difference(new Set(excused))]).toEqual([]);
  }
}

/** No commit is lost unless it was rejected, `accept` lands no tree that fails the check, and a refusal changes no file. */
export async function expectSafeReview(box, seed, steps) {
  const trial = new Trial(box, seed);
  try {
    for (let step = 0; step < steps; step++) await trial.step();
  } catch (error) {
    error.message += `\nSeed ${seed}:\n${trial.log.join("\n")}`;
    throw error;
  }
}
