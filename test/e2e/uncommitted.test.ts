/** The user's uncommitted work, in a checkout in which an agent works with no worktree. */

import { expect } from "bun:test";
import { chmodSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { confinedScenario } from "../support/confined.ts";
import { atGate, end, GATE } from "../support/night.ts";
import { unprivileged } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { job } from "../support/toml.ts";

const REF = "refs/harness/before/1";
const WIPE = "git reset -q --hard; git clean -qfd";
const refs = (repo) => repo.git("for-each-ref", "--format=%(refname)", "refs/harness").split("\n").filter(Boolean);
const filesAt = (repo, ref = REF) => repo.git("ls-tree", "-r", "-z", "--name-only", ref).split("\0").slice(0, -1);

function agent(box, script, keys = {}) {
  box.script("agent", script);
  box.config(job({ command: ["agent"], prompt: "go", prompt_delivery: "stdin", workdir: "~/repo", ...keys }));
}

scenario("what an agent wipes from a dirty checkout is in a ref that its run names", async (box) => {
  const repo = new Repository(box);
  const odd = "-rf é\n*.txt";
  for (const name of [odd, "new/deep/file", "ignored/big"]) box.write(`repo/${name}`, "mine\n");
  box.write("repo/staged.txt", "edited since\n");
  symlinkSync("nowhere", box.path("repo/link"));
  rmSync(box.path("repo/docs/guide.md"));
  repo.git("config", "status.showUntrackedFiles", "no");
  const { files } = repo.checkout();
  agent(box, `cd ..; ${WIPE}; exit 3`, { workdir: "~/repo/src" });

  const { message } = await box.json(["run", "job"]);

  expect(message).toMatch(/status 3.*uncommitted work in .* and 6 more changed .* in refs\/harness\/before\/1$/);
  expect(box.has("repo/untracked.txt")).toBe(false);
  expect(repo.git("show", `${REF}^2:staged.txt`)).toBe("staged");
  expect(filesAt(repo)).toContain("link");
  expect(filesAt(repo)).not.toContain("ignored/big");
  repo.git("restore", "--source", REF, "--", ".");
  expect({ ...repo.checkout().files, ".git/index": "" }).toEqual({ ...files, ".git/index": "" });
});

scenario("saving touches neither the index nor a file, and a run that leaves them alone keeps no ref", async (box) => {
  const repo = new Repository(box);
  const before = repo.checkout();
  agent(box, `git show ${REF}:untracked.txt`);

  expect(await box.json(["run", "job"])).toMatchObject({ answer: "mine", message: null });
  expect([repo.checkout(), refs(repo)]).toEqual([before, []]);
});

scenario("nothing is saved for a script with no prompt, or in a clean checkout", async (box) => {
  new Repository(box);
  const script = `git for-each-ref refs/harness; ${WIPE}; echo done`;
  agent(box, script, { prompt: undefined, prompt_delivery: undefined });
  expect(await box.json(["run", "job"])).toMatchObject({ answer: "done", message: null });
  agent(box, script);
  expect(await box.json(["run", "job"])).toMatchObject({ answer: "done", message: null });
});

scenario("work is saved in a repository with no commit, and in the middle of a merge", async (box) => {
  const repo = new Repository(box);
  const commit = (text) => {
    box.write("repo/README.md", text);
    repo.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qam", text);
  };
  repo.git("checkout", "-qb", "side");
  commit("theirs");
  repo.git("checkout", "-q", "main");
  commit("ours");
  expect(() => repo.git("-c", "user.name=T", "-c", "user.email=t@example.com", "merge", "side")).toThrow();
  box.write("repo/README.md", "half resolved");
  agent(box, WIPE);
  await box.run(["run", "job"]);
  expect(repo.git("show", `${REF}:README.md`)).toBe("half resolved");

  rmSync(box.path("repo/.git"), { recursive: true });
  repo.git("init", "-q");
  expect((await box.json(["run", "job"])).message).toContain("refs/harness/before/2");
  expect(repo.git("show", "refs/harness/before/2:README.md")).toBe("ours");
});

scenario("env files, large files and a crowd of packages stay out of the ref", async (box) => {
  const repo = new Repository(box);
  for (const name of ["own.env", "push.env"]) box.write(`repo/${name}`, "TOKEN=0123456789\n");
  truncateSync(box.write("repo/data.bin", ""), 2 ** 31);
  for (let number = 0; number < 5100; number++) box.write(`repo/modules/package/${number}`, "");
  box.write("repo/src/new.txt", "mine\n");
  agent(box, "rm data.bin src/new.txt", { env_file: "~/repo/own.env", outer_env_file: "~/repo/push.env" });

  const { message } = await box.json(["run", "job"]);

  expect(message).toMatch(/src\/new.txt changed .* is saved .*data.bin changed during the run, and was not saved/);
  expect(filesAt(repo).filter((name) => /env$|bin$/.test(name))).toEqual([]);
  expect(filesAt(repo).length).toBeWithin(5000, 5010);
});

scenario("only the last 50 refs are kept, and another store's ref of the same number is not replaced", async (box) => {
  const repo = new Repository(box);
  const input = Array.from({ length: 60 }, (_, index) => `create refs/harness/before/${60 - index} HEAD\n`);
  Bun.spawnSync(["git", "update-ref", "--stdin"], { cwd: repo.path, env: box.env, stdin: Buffer.from(input.join("")) });
  agent(box, WIPE);

  const [named] = /refs\S+/.exec((await box.json(["run", "job"])).message);

  expect(named).toMatch(/before\/1-\w{8}$/);
  expect(refs(repo)).toHaveLength(50);
  expect(refs(repo)).toEqual(expect.arrayContaining([named, "refs/harness/before/60"]));
});

scenario("an adopted run names the ref, which has the work as it was before the agent", async (box) => {
  const repo = new Repository(box);
  agent(box, `${WIPE}; cd; ${GATE}`);
  const started = box.start(["run", "job"]);
  await atGate(box);
  await end(started, "SIGKILL");
  box.write("go", "");

  await box.serve();

  expect((await box.untilRun("job")).message).toEndWith(REF);
  expect(repo.git("show", `${REF}:untracked.txt`)).toBe("mine");
});

scenario("a file that cannot be read is passed over, and a run whose work cannot be saved says so", async (box) => {
  const repo = new Repository(box);
  chmodSync(box.write("repo/closed", "theirs"), 0);
  agent(box, "rm -f untracked.txt");
  expect((await box.json(["run", "job"], { program: unprivileged() })).message).toEndWith(REF);

  repo.git("update-ref", "-d", REF);
  repo.git("update-ref", "refs/harness/before", "HEAD");
  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "success",
    message: expect.stringContaining("could not be saved first"),
  });
});

confinedScenario("a confined agent's folder is saved, and the ref shows it nothing from around that", async (box) => {
  const repo = new Repository(box);
  box.write("repo/src/new.txt", "mine\n");
  agent(box, "rm new.txt", { workdir: "~/repo/src", sandbox: true });

  expect((await box.json(["run", "job"])).message).toEndWith(REF);
  expect(repo.git("show", `${REF}:src/new.txt`)).toBe("mine");
  expect(filesAt(repo)).not.toContain("untracked.txt");
});
