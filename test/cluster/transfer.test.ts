/** What goes into a Pod and comes home, with busybox and with the GNU tools. */
import { describe, expect } from "bun:test";
import { $ } from "bun";
import { Repository } from "../support/repository.ts";
import { AGENT_IMAGE, onCluster, TOOLS_IMAGE } from "./support.ts";

const sh = (script) => ["sh", "-ec", script];

describe.each([TOOLS_IMAGE, AGENT_IMAGE])("in %s", (image) => {
  async function runIn(box, repository, keys) {
    box.configure({ job: { workdir: repository.path, worktree: true, ...keys } }, { image });
    return box.json(["run", "job"]);
  }

  onCluster("the branch holds all of the agent's work, and nothing of the set-up's", async (box) => {
    const repository = new Repository(box);
    const before = repository.checkout();
    box.write(".config/git/ignore", "*.local\n");

    const run = await runIn(box, repository, {
      worktree_setup: sh(`mkdir ignored; echo key >'ignored/a [b]'; echo key >env.local; echo made >generated.txt`),
      command: sh(`
        git checkout -qb aside; echo aside >aside.txt; git add aside.txt; git commit -qm 'on a side branch'; git checkout -q -
        echo one >one.txt; git add one.txt; git commit -qm 'by the agent'
        git init -q 'nested "repo"'; echo inner >'nested "repo"/file'
        ln -s /etc/passwd link; git update-index --assume-unchanged README.md; echo more >>README.md
        rm .gitignore docs/guide.md .git`),
      check: sh(
        `test -f 'ignored/a [b]'; test -f env.local; test -f generated.txt; git log -1 --format=%s; git status --short`,
      ),
    });

    expect(run).toMatchObject({ outcome: "success", runner: "fleet", pending: null });
    expect(repository.workOf(run)).toEqual([
      "D\t.gitignore",
      "M\tREADME.md",
      "D\tdocs/guide.md",
      "A\tlink",
      'A\t"nested \\"repo\\"/file"',
      "A\tone.txt",
    ]);
    expect(repository.git("log", "--format=%s", run.branch).split("\n")).toContainValues([
      "by the agent",
      "on a side branch",
    ]);
    expect(repository.checkout()).toEqual(before);
  });

  onCluster("text stays text, and a leftover process does not hold the step up", async (box) => {
    const text = 'it\'s $(a) `b` "c" \\n %s\nsecond line é';
    box.configure(
      {
        job: {
          command: ["sh", "-c", 'sleep 600 & printf "%s|%s|%s|" "$1" "$NOTE" "${INHERITED-none}"; cat', "sh", text],
          prompt: text,
          env: { NOTE: text },
          plain_env: ["NOTE"],
        },
      },
      { image },
    );

    const run = await box.json(["run", "job"], { env: { INHERITED: "serve's own" } });

    expect(run).toMatchObject({ outcome: "success", answer: `${text}|${text}|none|${text}` });
  });

  onCluster("a shallow clone works, from a workdir below its top", async (box) => {
    const repository = new Repository(box);
    repository.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "second");
    repository.git("clone", "-q", "--depth=1", `file://${repository.path}`, box.path("shallow"));

    const run = await runIn(
      box,
      { path: box.path("shallow/src") },
      { command: sh("git log --oneline | wc -l >app.txt") },
    );

    expect(run).toMatchObject({ outcome: "success" });
    expect(repository.git("-C", box.path("shallow"), "show", `${run.branch}:src/app.txt`)).toBe("1");
  });

  onCluster("work that no branch can hold stays in the Pod", async (box) => {
    const repository = new Repository(box);
    repository.git("update-index", "--add", "--cacheinfo", `160000,${repository.git("rev-parse", "HEAD")},library`);
    repository.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "a submodule");

    const run = await runIn(box, repository, { command: sh("echo kept >kept.txt; echo inside >library/file") });

    const [pod] = await box.pods();
    expect(run.outcome).toBe("failed");
    expect(run.message).toContain("the agent changed the submodule library");
    expect(run.message).toContain(`pod ${pod.metadata.name} is left`);
    expect(repository.workOf(run)).toEqual(["A\tkept.txt"]);
    expect(await box.kubectl(["exec", pod.metadata.name, "--", "cat", "/harness/work/library/file"])).toBe("inside\n");
  });

  onCluster("a submodule that set-up has checked out may gain ignored files", async (box) => {
    const repository = new Repository(box);
    repository.git("update-index", "--add", "--cacheinfo", `160000,${repository.git("rev-parse", "HEAD")},library`);
    repository.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "a submodule");

    const run = await runIn(box, repository, {
      worktree_setup: sh(`cd library; git init -q; echo '*.o' >.gitignore; git add .
        git -c user.name=T -c user.email=t@example.com commit -qm library`),
      command: sh("echo kept >kept.txt; echo built >library/file.o"),
    });

    expect(run).toMatchObject({ outcome: "success" });
    expect(repository.workOf(run)).toEqual(["A\tkept.txt"]);
  });

  onCluster("a submodule whose name is not UTF-8 does not keep the work from coming home", async (box) => {
    const repository = new Repository(box);
    const entry = `160000 ${repository.git("rev-parse", "HEAD")}\t"caf\\351"`;
    await $`echo ${entry} | git update-index --index-info`.cwd(repository.path).env(box.env);
    repository.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "a submodule");

    const run = await runIn(box, repository, { command: sh("echo kept >kept.txt") });

    expect(run).toMatchObject({ outcome: "success" });
    expect(repository.workOf(run)).toEqual(["A\tkept.txt"]);
  });

  onCluster("a program that the image lacks fails the run by name", async (box) => {
    box.configure({ job: { command: ["no-such-program"] } }, { image });

    const run = await box.json(["run", "job"]);

    expect(run).toMatchObject({ outcome: "failed", reason: "spawn" });
    expect(run.message).toStartWith('"no-such-program" was not found in the Pod');
  });
});
