/**
 * Over random histories, set-ups and agents: a branch differs from its base by the agent's work alone, the diffstat says
 * so, and nothing that the agent wrote is gone. The oracle is plain copies of the worktree's files, and every write has a
 * word of its own. `HARNESS_TEST_ROUNDS` sets how many rounds there are, and `HARNESS_TEST_SEED` the first one's seed.
 */
import { expect } from "bun:test";
import { existsSync, lstatSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { seeded } from "../support/random.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { setUp, worktreeJob } from "../support/worktree-job.ts";

const FIRST_SEED = Number(process.env.HARNESS_TEST_SEED ?? 1);
const ROUNDS = Number(process.env.HARNESS_TEST_ROUNDS ?? 6);
const PATHS = ["a", "b", "src/app.txt", "docs/guide.md", "deep/er/é c", ".env.local"];
const COMMIT = "git add -A; git commit -qm mine";

/** A source of shell commands for one round. */
function scripts(random, hasSubmodule) {
  let words = 0;
  const write = (who, path = random.pick(PATHS)) =>
    `mkdir -p "$(dirname '${path}')"; echo ${who}-${++words}. > '${path}'`;
  const some = (most, steps) => Array.from({ length: random.between(0, most) }, () => random.pick(steps)());
  // Notes the commit that is left, by the name under which the agent could come back and drop it.
  const switchTo = (where) =>
    `${COMMIT}; name=$(git branch --show-current | tr / -); git rev-parse HEAD > ~/left/\${name:-$(git rev-parse HEAD)}
git checkout ${where}; rm -f ~/left/"$(git branch --show-current | tr / -)"`;
  const inSubmodule = () =>
    `(cd lib; ${write("sub", random.pick(["new", "README.md"]))}; ${random.chance(0.3) ? `[ -e .git ] && { ${COMMIT}; }` : ":"})`;
  const setUpSteps = [
    () => write("setup"),
    () => write("setup", ".env.local"),
    () => write("setup", "ignored/dependency"),
    () => `rm -f '${random.pick(PATHS)}'`,
    () => "git pull --ff-only origin main",
    () => `${write("generated")}; ${COMMIT}`,
    () => "git checkout --detach other",
  ];
  const agentSteps = [
    ...Array(5).fill(() => write("agent")),
    ...Array(3).fill(() => COMMIT),
    () => `rm -f '${random.pick(PATHS)}'`,
    () => `mv '${random.pick(PATHS)}' moved`,
    () => "git add -A",
    () => "git add -A; git commit --amend -qm amended",
    () => `git reset ${random.pick(["--soft", "--mixed", "--hard"])} ${random.pick(["HEAD", "HEAD~1", "other"])}`,
    () => switchTo(random.pick(["--detach", "--detach main", "--detach HEAD~1", "other", "harness/job/1", "-b own"])),
    () => switchTo(random.pick(["--detach main", "--detach $(cat ~/base)"])),
    ...(hasSubmodule ? [inSubmodule] : []),
  ];
  return {
    history: (most) => some(most, [() => `${write("user")}; ${COMMIT}`]),
    setUp: () => [
      ...(hasSubmodule && random.chance(0.8) ? ["git submodule update --init"] : []),
      ...some(3, setUpSteps),
    ],
    agent: () => [write("agent"), ...some(8, agentSteps)].slice(random.between(0, 1)),
  };
}

/** A folder's files, by path. */
function filesIn(folder, skipped = /^(\.git|ignored|lib)(\/|$)/) {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true }) : [];
  const files = names.filter(
    (name) => name !== ".gitmodules" && !skipped.test(name) && lstatSync(join(folder, name)).isFile(),
  );
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(folder, name), "utf8").trim()]));
}

/** A commit's files, by path. Each has one line, but for `.gitmodules`, which no round changes. */
function filesAt(repo, commit) {
  const lines = repo.git("grep", "-z", "-e", "", commit, "--", ":!.gitmodules").split("\n");
  return Object.fromEntries(lines.map((line) => line.slice(commit.length + 1).split("\0")));
}

const differing = (one, other) => Object.keys({ ...one, ...other }).filter((path) => one[path] !== other[path]);

function withChanges(base, before, after) {
  const changed = { ...base, ...Object.fromEntries(differing(before, after).map((path) => [path, after[path]])) };
  return Object.fromEntries(Object.entries(changed).filter(([, text]) => text !== undefined));
}

function diffstatOf(base, tip) {
  const paths = differing(base, tip);
  const gone = paths.filter((path) => !(path in tip)).map((path) => base[path]);
  const renamed = paths.filter((path) => !(path in base) && gone.includes(tip[path])).length;
  const lines = (files) => paths.filter((path) => path in files).length - renamed;
  return [paths.length - renamed, lines(tip), lines(base)];
}

const wordsOf = (who, files) => Object.values(files).filter((text) => text.startsWith(`${who}-`));

/** Makes a repository with a branch `other` and a remote that may be ahead, and configures the job. */
function arrange(box, random) {
  const hasSubmodule = random.chance(0.3);
  const make = scripts(random, hasSubmodule);
  box.write(".gitconfig", '[user]\nname = U\nemail = u@example.com\n[protocol "file"]\nallow = always\n');
  for (const tool of ["expr", "gettext", "envsubst"])
    if (Bun.which(tool)) symlinkSync(Bun.which(tool), box.path(`bin/${tool}`));
  const repo = new Repository(box);
  if (hasSubmodule) repo.git("submodule", "add", "-q", new Repository(box, {}, "library").path, "lib");
  const history = ["git add -A; git commit --amend -m start", ...make.history(2), "git checkout -b other"];
  history.push(...make.history(2), "git checkout main", ...make.history(2), "echo dirty > README.md");
  Bun.spawnSync(["sh", "-c", history.join("\n")], { cwd: repo.path, env: box.env });
  const push = repo.withRemote();
  if (random.chance(0.6)) push("theirs");

  const setUpScript = [...make.setUp(), "git rev-parse HEAD > ~/base"].join("\n");
  const agent = ["mkdir ~/left; cp -R . ~/before", ...make.agent(), "cp -R . ~/after"].join("\n");
  const base = random.pick(["", 'worktree_base = "origin/main"', 'worktree_base = "other"']);
  worktreeJob(box, agent, `${base}\n${setUp(setUpScript)}\ncheck = ["sh", "-c", "cp -R . ~/checked"]`);
  return repo;
}

for (let seed = FIRST_SEED; seed < FIRST_SEED + ROUNDS; seed++) {
  scenario(`a branch holds the agent's work, all of it and nothing else (seed ${seed})`, async (box) => {
    // Neighbouring seeds would otherwise begin alike.
    const repo = arrange(box, seeded(Bun.hash.crc32(String(seed))));
    const checkout = repo.checkout();

    const run = await box.json(["run", "job"]);

    const inSubmodule = wordsOf("sub", filesIn(box.path("after/lib"), /^\.git$/));
    if (inSubmodule.length > 0) {
      const left = /is left at (\S+?)\.?( |$)/.exec(run.message)?.[1];
      expect([run.outcome, filesIn(left, /\.git$/)]).toEqual(["failed", filesIn(box.path("after"), /\.git$/)]);
      return;
    }
    expect(run).toMatchObject({ outcome: "success", base: box.read("base").trim() });
    expect(repo.checkout()).toEqual(checkout);

    const [before, after, checked] = ["before", "after", "checked"].map((name) => filesIn(box.path(name)));
    const [base, tip] = [filesAt(repo, run.base), filesAt(repo, run.branch ?? run.base)];
    expect(tip).toEqual(withChanges(base, before, checked));
    // Only an agent that left no change in the files may have its commits checked instead.
    if (differing(base, withChanges(base, before, after)).length > 0) expect(checked).toEqual(after);
    const figure = (what) => Number(new RegExp(`(\\d+) ${what}`).exec(run.diffstat)?.[1] ?? 0);
    expect(["file", "insertion", "deletion"].map(figure)).toEqual(diffstatOf(base, tip));
    expect(run.branch !== null).toBe(differing(base, tip).length > 0);

    const leftCommits = Object.values(filesIn(box.path("left"))).map((commit) => filesAt(repo, commit));
    const everything = repo.git("log", "--branches", "--patch", "-m");
    const written = [after, ...leftCommits].flatMap((files) => wordsOf("agent", files));
    expect(written.filter((word) => !everything.includes(word))).toEqual([]);
    if (!run.branch) return;

    expect(repo.git("rev-parse", run.branch)).toBe(run.tip);
    expect(repo.git("merge-base", run.base, run.tip)).toBe(run.base);
    // A file from set-up that the agent moved is its own work.
    const history = repo.git("log", "--patch", "-m", "--no-renames", `${run.base}..${run.tip}`, "--", ":!moved");
    const fromSetUp = differing(base, before).flatMap((path) => before[path] ?? []);
    expect(fromSetUp.filter((word) => history.includes(`+${word}`))).toEqual([]);
  });
}
